package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/interlock/interlock/adapters/kit"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

// A query that a connection has judged three times stays prepared there, and runs again
// in one round trip, with no new judgement.
//
// That is sound because a prepared statement stays bound to the tables, views and
// functions that were judged. If one of them changes, the server reads the text
// anew; the literal 'now' in it then gets another value, and the statement fails.
// The server doesn't watch what a function calls, or the relatives of a table, so
// a query whose judgement rests on those is never kept.
const whileUnchanged = " WHERE 1 / ('now'::timestamptz = '%s')::int = 1"

const mostRemembered, longestRemembered = 64, 4 << 10

// memory is a connection's queries, by scope and text.
type memory map[string]*remembered

type remembered struct {
	// statement is nil for a query that has come only once.
	statement *pgconn.StatementDescription
	// judgedSince closes the gap between the judgement before it was prepared and that moment.
	judgedSince bool
}

func memoryOf(conn *pgconn.PgConn) memory {
	m, _ := conn.CustomData()["memory"].(memory)
	return m
}

// giveMemory leaves out a connection to a pooler, which makes up the process id and may keep no session.
func giveMemory(ctx context.Context, conn *pgconn.PgConn, o options) error {
	found := conn.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, nil).Read()
	if found.Err != nil || string(found.Rows[0][0]) != fmt.Sprint(conn.PID()) {
		return found.Err
	}
	conn.CustomData()["memory"] = memory{}
	values := [][]byte{[]byte(milliseconds(o.StatementTime)), []byte(milliseconds(o.LockTime)), []byte("interlock"), []byte("false")}
	return conn.ExecParams(ctx, settle, values, nil, nil, nil).Read().Err
}

func (s *session) memoryKey(sql string) string {
	return strings.Join(s.Scope, "\x00") + "\x00\x00" + sql
}

// remember is called in the transaction that has just judged a query.
func (s *session) remember(ctx context.Context, written, judged string) (err error) {
	server := s.conn.PgConn()
	m, key := memoryOf(server), s.memoryKey(written)
	switch known := m[key]; {
	case m == nil || len(written) > longestRemembered:
	case known == nil:
		for other := range m {
			if len(m) >= mostRemembered {
				err = errors.Join(err, m.forget(ctx, server, other))
			}
		}
		m[key] = &remembered{}
	case known.statement == nil:
		now := server.ExecParams(ctx, "SELECT now()", nil, nil, nil, nil).Read()
		if err = now.Err; err == nil {
			known.statement, err = server.Prepare(ctx, rand.Text(), pageOf(judged, fmt.Sprintf(whileUnchanged, now.Rows[0][0]), 0), nil)
		}
	default:
		known.judgedSince = true
	}
	return err
}

func (m memory) forget(ctx context.Context, server *pgconn.PgConn, key string) error {
	statement := m[key].statement
	if delete(m, key); statement == nil {
		return nil
	}
	return server.Deallocate(ctx, statement.Name)
}

var errForgotten = errors.New("the query must be judged")

// recall runs a remembered query, or returns errForgotten.
func (s *session) recall(ctx context.Context, args *postgresv1.Query) (kit.Result, error) {
	server := s.conn.PgConn()
	m, key := memoryOf(server), s.memoryKey(args.GetSql())
	if m[key] == nil || !m[key].judgedSince || args.GetCursor() != "" || len(m[key].statement.ParamOIDs) != len(args.GetParams()) {
		return kit.Result{}, errForgotten
	}
	statement := m[key].statement
	opening := s.queued
	s.queued.QueuedQueries = nil
	result, err := s.pageFrom(ctx, command{prepared: statement, values: textOf(args.GetParams(), statement.ParamOIDs)}, 0)
	const cancelled, locked = "57014", "55P03"
	if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code == cancelled || refused.Code == locked {
		return result, err
	}
	s.queued = opening
	if err := errors.Join(server.Exec(ctx, "ROLLBACK").Close(), m.forget(ctx, server, key)); err != nil {
		return kit.Result{}, err
	}
	return kit.Result{}, errForgotten
}
