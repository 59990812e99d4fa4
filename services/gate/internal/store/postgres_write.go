package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// commitDurably overrides a server that is set not to.
const commitDurably = `CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END`

// lockHead also makes sure that a replica which freezes lets go of the lock.
const lockHead = `SELECT set_config('idle_in_transaction_session_timeout', '1000', true), ` + commitDurably + ` FROM head FOR UPDATE`

// evictFrozen is for a holder that froze halfway through sending or receiving,
// which the server doesn't count as idle.
const evictFrozen = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE backend_xid = (SELECT xmax FROM head) AND datname = current_database()
	AND wait_event_type = 'Client' AND state_change < now() - interval '1 second'`

// evictAfter is when a write that still waits first looks for a frozen holder, and then again.
const evictAfter = 400 * time.Millisecond

func (p *postgres) write(ctx context.Context, do func(tx) error) error {
	return p.transact(ctx, true, do)
}

// transact with lockFirst unset is for a single statement that takes the lock itself.
func (p *postgres) transact(ctx context.Context, lockFirst bool, do func(tx) error) error {
	conn, err := p.writer.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release() // closes one that is still in a transaction
	defer p.evictWhileWaiting(ctx)()

	t := &pgTx{conn: conn}
	if lockFirst {
		t.exec("BEGIN ISOLATION LEVEL READ COMMITTED")
		t.exec(lockHead)
	}
	if err = do(t); err == nil {
		if lockFirst {
			t.exec("COMMIT")
		}
		err = t.flush(ctx)
	}
	if err != nil {
		_, _ = conn.Exec(ctx, "ROLLBACK") // only saves the connection
	}
	return err
}

func (p *postgres) evictWhileWaiting(ctx context.Context) (done func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(evictAfter, func() {
		for ctx.Err() == nil {
			// Cancelling a query costs its connection, so this one has its own time.
			asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
			_, _ = p.follower.Exec(asking, evictFrozen) // if it fails, so will the write
			cancel()
			time.Sleep(evictAfter)
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}

// pgTx sends its statements together, in one round trip for each flush.
type pgTx struct {
	conn  *pgxpool.Conn
	batch pgx.Batch
}

func (t *pgTx) ask(sql string, args []any, each func(row) error) {
	t.batch.Queue(sql, args...).Query(func(rows pgx.Rows) error { return eachRow(rows, each) })
}

func (t *pgTx) exec(sql string, args ...any) { t.batch.Queue(sql, args...) }

func (t *pgTx) announceEdit() { t.exec("NOTIFY interlock") }

func (t *pgTx) allowPauses() { t.exec("SET LOCAL idle_in_transaction_session_timeout = 0") }

func (t *pgTx) flush(ctx context.Context) error {
	batch := t.batch
	t.batch = pgx.Batch{}
	return t.conn.SendBatch(ctx, &batch).Close()
}

func (t *pgTx) insert(into table, rows [][]any) {
	if len(rows) > 0 {
		var arrays conditions
		sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s %s", into.name, into.columns, unnest(&arrays, rows, len(rows[0])), into.onConflict)
		t.exec(sql, arrays.args...)
	}
}

// unnest sends an array for each column, so one statement serves any number of rows.
func unnest(to *conditions, rows [][]any, columns int) string {
	arrays := make([]string, columns)
	for i, value := range rows[0][:columns] {
		switch value.(type) {
		case int64:
			arrays[i] = to.bind(column[int64](rows, i)) + "::bigint[]"
		case string:
			arrays[i] = to.bind(column[string](rows, i)) + "::text[]"
		default:
			arrays[i] = to.bind(column[[]byte](rows, i)) + "::bytea[]"
		}
	}
	return "unnest(" + strings.Join(arrays, "), unnest(") + ")"
}

func column[T any](rows [][]any, index int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row[index].(T)
	}
	return values
}
