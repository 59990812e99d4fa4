// Package postgres is the adapter for PostgreSQL databases. Namespaces are schemas.
//
// The guards are in inspect.go (which tables a statement may name), effects.go
// (which functions), mask.go (masked columns) and apply.go (a write changes only
// the rows that were shown). They hold whatever the database role may do.
package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	"github.com/interlock/interlock/internal/glob"
)

// Adapter returns the PostgreSQL adapter.
func Adapter() kit.Adapter { return kit.Adapter{System: "postgres", Open: open} }

// component is one managed database.
type component struct {
	options options
	pools   *pools
}

func open(config kit.Component) (*kit.Connection, error) {
	options, err := loadOptions(config.Source.At("options"))
	if err != nil {
		return nil, err
	}
	endpoint, err := parseEndpoint(config, options)
	if err != nil {
		return nil, err
	}
	go syntax.Warm()
	c := &component{options, newPools(endpoint)}
	return &kit.Connection{
		Check:  c.check,
		Retire: c.pools.retire,
		Close:  c.pools.close,
		Tools: []kit.Tool{
			kit.Read(c.query),
			kit.Read(c.explain),
			kit.Read(c.schema),
			kit.Read(c.activity),
			kit.Mutate(kit.Change[*postgresv1.Write]{Preview: c.previewWrite, Apply: c.applyWrite, Observe: c.observeWrite}),
			kit.Mutate(kit.Change[*postgresv1.Ddl]{Preview: c.previewDDL, Apply: c.applyDDL, Observe: c.observeDDL}),
			kit.Mutate(kit.Change[*postgresv1.Cancel]{Preview: c.previewCancel, Apply: c.applyCancel, Observe: c.observeCancel}),
		},
	}, nil
}

// check also fails on a mask that matches nothing, since a misspelt one would hide nothing.
func (c *component) check(ctx context.Context, call kit.Call) (found string, err error) {
	err = c.reading(ctx, call, func(s *session) error {
		var version, superuser string
		var tables int
		var columns []string
		s.queue(`SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('is_superuser'),
			(SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND oid >= `+firstUserOID+` AND has_any_column_privilege(oid, 'SELECT')),
			ARRAY(SELECT lower(nspname || '.' || relname || '.' || attname) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
				JOIN pg_namespace n ON n.oid = relnamespace WHERE $1 AND attnum > 0 AND NOT attisdropped)`, len(c.options.MaskedColumns) > 0,
		).QueryRow(func(row pgx.Row) error { return row.Scan(&version, &superuser, &tables, &columns) })
		if err := s.flush(ctx); err != nil {
			return err
		}
		for _, pattern := range c.options.MaskedColumns {
			if !slices.ContainsFunc(columns, func(column string) bool { return glob.Match(pattern, column) }) {
				return kit.Rejectedf("masked_columns: %s matches no column", pattern)
			}
		}
		if found = fmt.Sprintf("PostgreSQL %s; tables and views that it can read: %d", version, tables); superuser == "on" {
			found += "; its role is a superuser, which is more than it needs"
		}
		return nil
	})
	return found, err
}
