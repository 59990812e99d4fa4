package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

const kindInWords = `CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' WHEN 'S' THEN 'sequence'
	WHEN 'i' THEN 'index' WHEN 'I' THEN 'index' ELSE 'table' END`

func (c *component) schema(ctx context.Context, call kit.Call, args *postgresv1.Schema) (result kit.Result, err error) {
	name := syntax.Name{Schema: args.GetSchema(), Name: args.GetTable()}
	if schema, table, dotted := strings.Cut(name.Name, "."); dotted && name.Schema == "" {
		name = syntax.Name{Schema: schema, Name: table}
	}
	if name.Schema != "" && !call.Scope.Match(name.Schema) {
		return result, outside(name.Schema, call.Scope)
	}
	err = c.reading(ctx, call, func(s *session) (err error) {
		if name.Name == "" {
			result, err = s.listTables(ctx, name.Schema, args.GetCursor())
		} else {
			result.Value, err = s.describeTable(ctx, name)
		}
		return err
	})
	return result, err
}

func (s *session) listTables(ctx context.Context, only, cursor string) (kit.Result, error) {
	var schemas []struct{ Name string }
	collect(s, &schemas, "SELECT nspname FROM pg_namespace")
	if err := s.flush(ctx); err != nil {
		return kit.Result{}, err
	}
	wanted := []string{}
	for _, schema := range schemas {
		if s.Scope.Match(schema.Name) && (schema.Name == only || only == "" && !isSystem(schema.Name)) {
			wanted = append(wanted, schema.Name)
		}
	}
	list, _ := kit.Encode(wanted) // strings always encode
	return s.paged(ctx, command{values: [][]byte{appendArray(nil, list)}, sql: `SELECT nspname AS schema, relname AS "table", ` + kindInWords + ` AS kind,
		nullif(reltuples, -1)::bigint AS estimated_rows, obj_description(c.oid, 'pg_class') AS comment FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = ANY($1::text[]) AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition ORDER BY 1, 2`}, cursor)
}

type columnDescription struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	NotNull bool   `json:"not_null"`
	Default string `json:"default,omitempty"`
	Masked  bool   `json:"masked,omitzero"`
}

type definition struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

type tableDescription struct {
	Schema      string              `json:"schema"`
	Table       string              `json:"table"`
	Columns     []columnDescription `json:"columns"`
	Constraints []definition        `json:"constraints,omitempty"`
	Indexes     []definition        `json:"indexes,omitempty"`
	Triggers    []definition        `json:"triggers,omitempty"`
	View        string              `json:"view,omitempty"`
}

func (s *session) describeTable(ctx context.Context, name syntax.Name) (*tableDescription, error) {
	r, err := s.resolve(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		return nil, kit.Rejectedf("table: there is no %s; leave the name out to list them", name)
	case !s.Scope.Match(r.Schema):
		return nil, outside(r.Schema, s.Scope)
	}
	t, d := &table{relation: r}, &tableDescription{Schema: r.Schema, Table: r.Name, View: r.View}
	collect(s, &d.Constraints, "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1 AND contype <> 'n' ORDER BY 1", r.OID)
	collect(s, &d.Indexes, "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = $1 ORDER BY 1", r.OID)
	collect(s, &d.Triggers, "SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal ORDER BY 1", r.OID)
	_, err = s.detail(ctx, t)
	for _, c := range t.columns {
		if c.Identity {
			c.Default = "identity"
		}
		d.Columns = append(d.Columns, columnDescription{c.Name, c.Type, c.NotNull, c.Default, slices.Contains(t.masked, c.Name)})
	}
	return d, err
}
