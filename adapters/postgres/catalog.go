package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
)

// firstUserOID parts what came with the server from what was made since.
const firstUserOID = "16384"

// relation is what a name in a statement stands for.
type relation struct {
	// Written is the name that was looked up.
	Written            string
	OID                uint32
	Schema, Name, Kind string
	// View is the query of a view that didn't come with the server.
	View        string
	HasChildren bool
}

func (r *relation) name() syntax.Name { return syntax.Name{Schema: r.Schema, Name: r.Name} }

// Lists stand in subqueries here and in effects.go. The planner then can't see their
// length, and so keeps one plan instead of making one for each call.
const relationsQuery = `SELECT written, c.oid, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname, relkind::text,
	CASE WHEN relkind IN ('v', 'm') AND c.oid >= ` + firstUserOID + ` THEN pg_get_viewdef(c.oid) ELSE '' END, relhassubclass
	FROM unnest((SELECT $1::text[])) written, LATERAL (SELECT * FROM pg_class WHERE oid = to_regclass(written) OFFSET 0) c`

// resolve returns nil for a name that stands for nothing.
func (s *session) resolve(ctx context.Context, name syntax.Name) (*relation, error) {
	var found []relation
	collect(s, &found, relationsQuery, []string{name.SQL()})
	if err := s.flush(ctx); err != nil || found == nil {
		return nil, err
	}
	return &found[0], nil
}

// relative is a table that shares rows with another, by partitioning or inheritance.
type relative struct {
	Of           uint32
	Schema, Name string
	// Below means that its rows are read with the other's.
	Below bool
}

const relativesQuery = `WITH RECURSIVE
	down AS (SELECT root, root AS member FROM unnest((SELECT $1::oid[])) root UNION SELECT root, inhrelid FROM down JOIN pg_inherits ON inhparent = member),
	up AS (SELECT * FROM down UNION SELECT root, inhparent FROM up JOIN pg_inherits ON inhrelid = member)
	SELECT root, nspname, relname, (root, member) IN (TABLE down) FROM up JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace`

type column struct {
	Of                  uint32
	Name, Type, Default string
	Readable, NotNull   bool
	// Identity and Generated mean that the database makes its values.
	Identity, Generated bool
}

const columnsQuery = `SELECT attrelid, attname, format_type(atttypid, atttypmod),
	coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)), (SELECT typdefault FROM pg_type WHERE oid = atttypid), ''),
	has_column_privilege(attrelid, attnum, 'SELECT'), attnotnull, attidentity <> '', attgenerated <> ''
	FROM pg_attribute WHERE attrelid = ANY((SELECT $1::oid[])::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`

// table is a relation with what is known of its columns.
type table struct {
	*relation
	columns []column
	masked  []string
}

func (t *table) column(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return &t.columns[i]
	}
	return nil
}

// detail adds columns and masks to tables, and returns their relatives.
func (s *session) detail(ctx context.Context, tables ...*table) (relatives []relative, _ error) {
	byOID := map[uint32][]*table{}
	var oids []uint32
	for _, t := range tables {
		byOID[t.OID], oids = append(byOID[t.OID], t), append(oids, t.OID)
	}
	var columns []column
	collect(s, &columns, columnsQuery, oids)
	collect(s, &relatives, relativesQuery, oids)
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	for _, c := range columns {
		masked := slices.ContainsFunc(relatives, func(r relative) bool {
			return r.Of == c.Of && s.options.MaskedColumns.Match(strings.ToLower(r.Schema+"."+r.Name+"."+c.Name))
		})
		for _, t := range byOID[c.Of] {
			if t.columns = append(t.columns, c); masked {
				t.masked = append(t.masked, c.Name)
			}
		}
	}
	return relatives, nil
}
