package postgres

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/attribute"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/telemetry"
)

// session is one transaction, which sees the database at one moment. It is
// rolled back unless it is committed in so many words.
type session struct {
	kit.Call
	options options
	conn    *pgx.Conn
	// queued goes out with the next flush, in one round trip.
	queued pgx.Batch
}

// settle makes SQL mean what the parser took it to mean, and values read the same on every server.
const settle = `SELECT set_config('standard_conforming_strings', 'on', $4), set_config('TimeZone', 'UTC', $4), set_config('DateStyle', 'ISO', $4),
	set_config('IntervalStyle', 'postgres', $4), set_config('extra_float_digits', '3', $4), set_config('bytea_output', 'hex', $4),
	set_config('statement_timeout', $1, $4), set_config('idle_in_transaction_session_timeout', '10s', $4), set_config('lock_timeout', $2, $4),
	set_config('application_name', $3, $4)`

const beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"

func (c *component) reading(ctx context.Context, call kit.Call, do func(*session) error) error {
	return c.transact(ctx, call, beginReading, do)
}

func (c *component) writing(ctx context.Context, call kit.Call, do func(*session) error) error {
	return c.transact(ctx, call, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ WRITE", do)
}

func (c *component) transact(ctx context.Context, call kit.Call, begin string, do func(*session) error) (err error) {
	ctx, span := telemetry.Client(ctx, "postgresql")
	defer span.End()
	if span.IsRecording() {
		span.SetAttributes(attribute.String("db.system.name", "postgresql"), attribute.String("db.namespace", c.pools.endpoint.ConnConfig.Database))
	}
	pool, err := c.pools.of(call.Credential)
	if err != nil {
		return err
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return failure(err)
	}
	defer conn.Release() // closes one that is still in a transaction
	s := &session{Call: call, options: c.options, conn: conn.Conn()}
	s.queue(begin)
	if settled := memoryOf(s.conn.PgConn()) != nil; !settled || call.ActionID != "" {
		s.queue(settle, milliseconds(c.options.StatementTime), milliseconds(c.options.LockTime), strings.TrimSpace("interlock "+call.ActionID), true)
	}
	err = do(s)
	if server := s.conn.PgConn(); !server.IsClosed() && server.TxStatus() != 'I' {
		_ = server.Exec(ctx, "ROLLBACK").Close() // only saves the connection
	}
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		telemetry.Fail(span, refused.Code)
	}
	return failure(err)
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func (s *session) queue(sql string, args ...any) *pgx.QueuedQuery {
	return s.queued.Queue(sql, args...)
}

// collect queues a query whose rows become values of a struct, field by field.
func collect[T any](s *session, into *[]T, sql string, args ...any) {
	s.queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.AppendRows(*into, rows, pgx.RowToStructByPos[T])
		return err
	})
}

func (s *session) flush(ctx context.Context) error {
	batch := s.queued
	if s.queued = (pgx.Batch{}); batch.Len() == 0 {
		return nil
	}
	return s.conn.SendBatch(ctx, &batch).Close()
}

// command is SQL with its parameters. Those, like the values that come back, are in PostgreSQL's text form.
type command struct {
	sql    string
	values [][]byte
	types  []uint32
	// prepared stands in for sql, and is then the whole of a read-only transaction.
	prepared *pgconn.StatementDescription
	// last ends the transaction in the same round trip.
	last bool
}

// errEnough ends a command's rows early.
var errEnough = errors.New("no more rows are wanted")

// run sends a command by the extended protocol, which takes one statement only.
// A row's values are valid until each returns.
func (s *session) run(ctx context.Context, c command, begin func([]pgconn.FieldDescription), each func([][]byte) error) (affected int64, err error) {
	if err := s.flush(ctx); err != nil {
		return 0, err
	}
	var batch pgconn.Batch
	if c.prepared != nil {
		batch.ExecParams(beginReading, nil, nil, nil, nil)
		batch.ExecPrepared(c.prepared.Name, c.values, nil, nil)
	} else {
		batch.ExecParams(c.sql, c.values, c.types, nil, nil)
	}
	if c.last {
		batch.ExecParams("ROLLBACK", nil, nil, nil, nil)
	}
	server := s.conn.PgConn()
	results := server.ExecBatch(ctx, &batch)
	if c.prepared != nil && results.NextResult() {
		_, _ = results.ResultReader().Close() // results has the error too
	}
	if !results.NextResult() {
		return 0, results.Close()
	}
	rows := results.ResultReader()
	if begin != nil {
		begin(rows.FieldDescriptions())
	}
	// Reading a little that isn't wanted costs less than a new connection.
	for unwanted := 0; rows.NextRow(); {
		if err == nil {
			err = each(rows.Values())
		} else if unwanted += size(rows.Values()); unwanted > 1<<20 {
			_ = server.CancelRequest(ctx) // closing ends it too, if later
			_ = server.Close(ctx)
			return 0, err
		}
	}
	tag, _ := rows.Close() // results has the error too
	if ended := results.Close(); err == nil {
		err = ended
	}
	return tag.RowsAffected(), err
}

func size(values [][]byte) (bytes int) {
	for _, value := range values {
		bytes += 8 + len(value)
	}
	return bytes
}

// commit is the one step whose failure may leave a change made.
func (s *session) commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return uncertainUnlessRefused(s.conn.PgConn().Exec(ctx, "COMMIT").Close())
}
