package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// gateRights are all that a gate needs. It can add to the log, and no more.
const gateRights = `
	GRANT USAGE ON SCHEMA %[2]s TO %[1]s;
	GRANT SELECT ON schema_versions TO %[1]s;
	GRANT SELECT, INSERT ON audit_log, bundles TO %[1]s;
	GRANT SELECT, INSERT, DELETE ON evidence, action_keys TO %[1]s;
	GRANT SELECT, UPDATE (seq, hash, control_version) ON head TO %[1]s;
	GRANT SELECT, INSERT, UPDATE ON actions, writers TO %[1]s;
	GRANT SELECT, INSERT, UPDATE, DELETE ON control, spending, replicas, receivers TO %[1]s`

// Grant gives a database role the least rights with which a gate can run.
func (s *Store) Grant(ctx context.Context, role string) error {
	p, ok := s.engine.(*postgres)
	if !ok {
		return errors.New("only PostgreSQL has roles; set INTERLOCK_DATABASE_URL")
	}
	var schema string
	if err := p.pool.QueryRow(ctx, "SELECT current_schema()").Scan(&schema); err != nil {
		return err
	}
	if _, err := p.pool.Exec(ctx, fmt.Sprintf(gateRights, pgx.Identifier{role}.Sanitize(), pgx.Identifier{schema}.Sanitize())); err != nil {
		return err
	}
	// An owner or a superuser keeps its rights, and a grant by anyone else only warns.
	var adds, edits bool
	err := p.pool.QueryRow(ctx, "SELECT has_table_privilege($1, 'audit_log', 'INSERT'), has_table_privilege($1, 'audit_log', 'UPDATE, DELETE, TRUNCATE')", role).Scan(&adds, &edits)
	switch {
	case err != nil:
		return err
	case !adds:
		return errors.New("nothing was granted; run this as the role that owns the tables")
	case edits:
		return fmt.Errorf("the role %s can still update or delete the log, as its owner or by another grant; give the gate a role of its own", role)
	}
	return nil
}
