package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const connectTimeout = 5 * time.Second

// postgres keeps a connection each for writing and for following the control
// state, so that no number of slow searches can hold up either. With one
// writer, a frozen replica can take the lock only once.
type postgres struct {
	pgQuerier
	writer, follower *pgxpool.Pool
	// pooled means that a session's settings can't be relied on.
	pooled bool
}

func openPostgres(ctx context.Context, options Options) (engine, error) {
	config, err := pgxpool.ParseConfig(options.URL)
	if err != nil {
		// pgx would quote the URL, and can't always find the password in a malformed one.
		return nil, errors.New("the database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, or names a file that can't be read")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "interlock"
	}
	pooled, err := inspect(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if pooled {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if err := migratePostgres(ctx, config.ConnConfig); err != nil {
		return nil, err
	}

	writer, follower := config.Copy(), config.Copy()
	writer.MaxConns, follower.MaxConns = 1, 1
	follower.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {} // waking is all that one does
	if !pooled {
		follower.AfterConnect = running("LISTEN interlock")
		// Every write goes by key. A plan that was made while a table was small must not scan it once it is large.
		writer.AfterConnect = running("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed'")
	}
	p, errs := &postgres{pooled: pooled}, [3]error{}
	p.pool, errs[0] = pgxpool.NewWithConfig(ctx, config)
	p.writer, errs[1] = pgxpool.NewWithConfig(ctx, writer)
	p.follower, errs[2] = pgxpool.NewWithConfig(ctx, follower)
	return p, errors.Join(errs[:]...)
}

func running(sql string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	}
}

// inspect reports whether a pooler such as PgBouncer stands in between. One
// makes up the process id, and may keep no session from one transaction to the next.
func inspect(ctx context.Context, config *pgx.ConnConfig) (pooled bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx) //nolint:errcheck // it only read
	var pid uint32
	var encoding string
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid(), current_setting('server_encoding')", pgx.QueryExecModeExec).Scan(&pid, &encoding)
	if err == nil && encoding != "UTF8" && encoding != "SQL_ASCII" {
		err = fmt.Errorf("the database's encoding is %s, which can't hold every record; create it with ENCODING 'UTF8'", encoding)
	}
	return pid != conn.PgConn().PID(), err
}

// migratePostgres has replicas that start together take turns. The lock is a
// transaction's, since a pooler would lose a session's.
func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close() //nolint:errcheck // each migration has committed
	turn, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer turn.Rollback() //nolint:errcheck // it only holds the lock
	if _, err := turn.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('interlock migrations'))"); err != nil {
		return err
	}
	const noRight, noTable = "42501", "42P01"
	err = migrate(ctx, goose.DialectPostgres, db, "postgres")
	if failed, ok := errors.AsType[*pgconn.PgError](err); ok && (failed.Code == noRight || failed.Code == noTable) {
		return fmt.Errorf("%s; run `interlock store migrate --grant %s` as the database's owner", failed.Message, config.User)
	}
	return err
}

func (p *postgres) close() error {
	p.pool.Close()
	p.writer.Close()
	p.follower.Close()
	return nil
}

func (*postgres) oneOf(values []string) (string, any) { return "= ANY($1)", values }

// PostgreSQL's JSON functions fail on an escaped NUL.
func (*postgres) targets() string {
	return `SELECT json_array_elements_text(replace(detail, '\u0000', '\ufffd')::json -> 'targets') AS value`
}

// scrub is left to the server's vacuum, which only a table's owner can ask for.
func (*postgres) scrub(context.Context) error { return nil }

func (p *postgres) watcher() querier { return pgQuerier{p.follower} }

func (p *postgres) awaitEdit(ctx context.Context) {
	err := p.follower.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return conn.Conn().PgConn().WaitForNotification(ctx) })
	if err != nil {
		<-ctx.Done() // a broken connection must not make the caller spin
	}
}

func (p *postgres) snapshot(ctx context.Context, do func(querier) error) error {
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(t pgx.Tx) error {
		return do(queryFunc(func(ctx context.Context, sql string, args []any, each func(row) error) error {
			rows, _ := t.Query(ctx, sql, args...) // rows has the error too
			return eachPgRow(rows, each)
		}))
	})
}

type pgQuerier struct{ pool *pgxpool.Pool }

func (q pgQuerier) query(ctx context.Context, sql string, args []any, each func(row) error) error {
	rows, _ := q.pool.Query(ctx, sql, args...) // rows has the error too
	return eachPgRow(rows, each)
}

func eachPgRow(rows pgx.Rows, each func(row) error) error {
	defer rows.Close()
	return eachRow(rows, each)
}
