package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/interlock/interlock/adapters/kit"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/redact"
)

const otherSessions = " FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

// statementText selects a session's statement, unless that could quote what the caller may not see.
func (s *session) statementText(scope glob.Set) (expression string, shown bool) {
	if !s.seesAll(scope) {
		return "'" + redact.Mark + "'", false
	}
	// A statement that sets a password has it in its text.
	return `CASE WHEN query ~* '\mpassword\M' THEN '` + redact.Mark + `' ELSE query END`, true
}

func (c *component) activity(ctx context.Context, call kit.Call, args *postgresv1.Activity) (result kit.Result, err error) {
	if !call.Scope.Match(catalogSchema) {
		return result, outside(catalogSchema, call.Scope)
	}
	err = c.reading(ctx, call, func(s *session) (err error) {
		text, shown := s.statementText(s.Scope)
		result, err = s.paged(ctx, command{sql: fmt.Sprintf(`SELECT pid, usename AS user, application_name AS application, state, wait_event,
			extract(epoch FROM now() - xact_start)::int AS transaction_seconds, extract(epoch FROM now() - query_start)::int AS statement_seconds,
			to_json(pg_blocking_pids(pid)) AS blocked_by, %s AS statement %s AND (%t OR state IS DISTINCT FROM 'idle') ORDER BY xact_start, pid`,
			text, otherSessions, args.GetIncludeIdle())}, args.GetCursor())
		result.Redacted = !shown
		return err
	})
	return result, err
}

// backend is another session. Since tells it from a later one with its pid, or from its next statement.
type backend struct{ Since, User, Application, State, Statement string }

const runningSince = `(CASE WHEN $2 THEN backend_start WHEN state = 'active' THEN query_start END)::text`

func (s *session) backend(ctx context.Context, args *postgresv1.Cancel) (backend, error) {
	var found []backend
	text, _ := s.statementText(s.ReadScope)
	collect(s, &found, `SELECT coalesce(`+runningSince+`, ''), coalesce(usename, ''), application_name, coalesce(state, ''), `+text+otherSessions+" AND pid = $1", int64(args.GetPid()), args.GetTerminate())
	if err := s.flush(ctx); err != nil || found == nil {
		return backend{}, err
	}
	if found[0].State == "" {
		return backend{}, kit.Rejectedf("the adapter's role can't see session %d; it needs pg_read_all_stats", args.GetPid())
	}
	return found[0], nil
}

func (c *component) previewCancel(ctx context.Context, call kit.Call, args *postgresv1.Cancel) (preview *kit.Preview, err error) {
	if !call.Scope.Match(catalogSchema) {
		return nil, outside(catalogSchema, call.Scope)
	}
	err = c.reading(ctx, call, func(s *session) error {
		b, err := s.backend(ctx, args)
		if err == nil && b.Since == "" {
			return unfitf("this database has no session %d that runs a statement; an idle one can only be terminated", args.GetPid())
		}
		summary := fmt.Sprint("Cancel the statement of session ", args.GetPid())
		if args.GetTerminate() {
			summary = fmt.Sprint("End session ", args.GetPid())
		}
		preview = &kit.Preview{
			Summary: summary, Digest: b.Since, Diff: prefixLines("-", b.Statement), Irreversible: args.GetTerminate(),
			Targets: []kit.Target{{Namespace: catalogSchema, Kind: "session", Name: strconv.Itoa(int(args.GetPid())), ReadArgs: &postgresv1.Activity{}}},
			Before:  &postgresv1.SessionState{RunningSince: b.Since}, After: &postgresv1.SessionState{},
			Facts: &postgresv1.CancelFacts{User: b.User, Application: b.Application, State: b.State},
		}
		return err
	})
	return preview, err
}

func (c *component) applyCancel(ctx context.Context, call kit.Call, args *postgresv1.Cancel, digest string) (any, error) {
	return struct{}{}, c.reading(ctx, call, func(s *session) error {
		if err := s.flush(ctx); err != nil {
			return err
		}
		var signalled []struct{ Sent bool }
		collect(s, &signalled, `SELECT CASE WHEN $2 THEN pg_terminate_backend(pid) ELSE pg_cancel_backend(pid) END`+otherSessions+` AND pid = $1 AND `+runningSince+` = $3`,
			int64(args.GetPid()), args.GetTerminate(), digest)
		if err := s.flush(ctx); err != nil {
			return uncertainUnlessRefused(err)
		} else if len(signalled) == 0 || !signalled[0].Sent {
			return kit.StateChangedf("session %d has moved on, or the adapter's write role lacks pg_read_all_stats", args.GetPid())
		}
		return nil
	})
}

func (c *component) observeCancel(ctx context.Context, call kit.Call, args *postgresv1.Cancel, trail kit.Trail) (*kit.Observation, error) {
	before, seen := &postgresv1.SessionState{}, &kit.Observation{State: &postgresv1.SessionState{}}
	if err := trail.DecodeBefore(before); err != nil {
		return nil, err
	}
	return seen, c.reading(ctx, call, func(s *session) error {
		b, err := s.backend(ctx, args)
		if b.Since == before.GetRunningSince() {
			seen.State, seen.Converging = before, "the session hasn't stopped yet"
		}
		return err
	})
}
