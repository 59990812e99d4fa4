package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

// reference is a foreign key that passes a change on.
type reference struct {
	OID                   uint32
	Schema, Table, Action string
	// Own is its columns as SQL, and Referenced those that they point at.
	Own        string
	Referenced []string
	// Countable means that the adapter's role sees every row of the table.
	Countable bool
}

const referencesQuery = `SELECT conrelid, nspname, relname,
	CASE action WHEN 'n' THEN 'set null' WHEN 'd' THEN 'set default' ELSE $2 END,
	(SELECT string_agg(quote_ident(attname), ', ' ORDER BY place) FROM unnest(conkey) WITH ORDINALITY k (num, place) JOIN pg_attribute ON (attrelid, attnum) = (conrelid, num)),
	ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k (num, place) JOIN pg_attribute ON (attrelid, attnum) = (confrelid, num) ORDER BY place),
	has_table_privilege(conrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(conrelid)
	FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace,
	LATERAL (SELECT CASE $2::text WHEN 'delete' THEN confdeltype ELSE confupdtype END) AS chosen (action)
	WHERE contype = 'f' AND action IN ('c', 'n', 'd') AND (conparentid = 0 OR NOT relispartition AND confrelid = $1)
	AND (confrelid = $1 OR confrelid IN (SELECT relid FROM pg_partition_tree($1))) ORDER BY 2, 3, conname`

func (s *session) references(ctx context.Context, table uint32, operation string) (found []reference, _ error) {
	collect(s, &found, referencesQuery, table, operation)
	err := s.flush(ctx)
	return found, err
}

// findCascades counts the rows one step away, and names the tables further on.
func (c *capture) findCascades(ctx context.Context) error {
	if c.operation == inserting || c.found.count == 0 {
		return nil
	}
	direct, err := c.session.references(ctx, c.OID, c.operation)
	var reached []reference
	for i := 0; err == nil && i < len(direct); i++ {
		r, rows := direct[i], int64(-1)
		if c.operation == updating && !slices.ContainsFunc(r.Referenced, func(name string) bool { return c.setting(name) != nil }) {
			continue
		}
		if r.Countable {
			rows, err = c.countReferring(ctx, r)
		}
		if rows != 0 {
			reached, c.cascades = append(reached, r), append(c.cascades, &postgresv1.Cascade{Schema: r.Schema, Table: r.Table, Action: r.Action, Rows: rows})
		}
	}
	for i := 0; err == nil && i < len(reached); i++ {
		if !c.session.Scope.Match(reached[i].Schema) {
			return outside(reached[i].Schema, c.session.Scope)
		}
		passed := updating
		if reached[i].Action == deleting {
			passed = deleting
		}
		var further []reference
		further, err = c.session.references(ctx, reached[i].OID, passed)
		for _, r := range further {
			if !slices.ContainsFunc(reached, func(known reference) bool { return known.OID == r.OID && known.Action == r.Action }) {
				reached, c.cascades = append(reached, r), append(c.cascades, &postgresv1.Cascade{Schema: r.Schema, Table: r.Table, Action: r.Action, Rows: -1})
			}
		}
	}
	return err
}

func (c *capture) countReferring(ctx context.Context, r reference) (int64, error) {
	query, err := c.matching(c.own(r.Referenced)...)
	if err != nil {
		return 0, err
	}
	query.sql = fmt.Sprintf("SELECT count(*) FROM %s WHERE (%s) IN (%s)", syntax.Quote(r.Schema, r.Table), r.Own, query.sql)
	return c.session.count(ctx, query)
}

func (s *session) count(ctx context.Context, query command) (count int64, _ error) {
	_, err := s.run(ctx, query, nil, func(values [][]byte) (err error) {
		count, err = strconv.ParseInt(string(values[0]), 10, 64)
		return err
	})
	return count, err
}
