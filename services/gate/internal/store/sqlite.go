package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

// sqlite writes through one connection and reads through a few others, which
// write-ahead logging lets run side by side.
type sqlite struct {
	reader, follower, writer *sql.DB
}

func openSQLite(ctx context.Context, options Options) (engine, error) {
	path, err := filepath.Abs(options.Path)
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by everyone.
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && !options.MustExist {
		file, err := os.OpenFile(path, os.O_CREATE, 0o600) //nolint:gosec // the operator names the file
		if err != nil {
			return nil, err
		}
		_ = file.Close()
	} else if err != nil {
		return nil, err
	}
	connect := func(most int, settings string) *sql.DB {
		db, _ := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings}).String()) // fails only for an unknown driver
		db.SetMaxOpenConns(most)
		db.SetMaxIdleConns(most)
		return db
	}
	if options.Alone {
		// In write-ahead mode, each open connection holds a shared lock on the file.
		probe := connect(1, "_pragma=locking_mode(EXCLUSIVE)")
		_, err := probe.ExecContext(ctx, "BEGIN EXCLUSIVE; COMMIT")
		if err = errors.Join(err, probe.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w (%w)", path, ErrInUse, err)
		}
	}
	const reading = "_pragma=busy_timeout(2000)&_pragma=query_only(1)"
	s := &sqlite{
		reader: connect(4, reading), follower: connect(1, reading),
		writer: connect(1, "_pragma=busy_timeout(2000)&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)"),
	}
	if err := migrate(ctx, goose.DialectSQLite3, s.writer, "sqlite"); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), s.close())
	}
	return s, nil
}

func (s *sqlite) close() error {
	return errors.Join(s.reader.Close(), s.follower.Close(), s.writer.Close())
}

func (*sqlite) oneOf(values []string) (string, any) {
	list, _ := json.Marshal(values) // strings always encode
	return "IN (SELECT value FROM json_each($1))", string(list)
}

func (s *sqlite) query(ctx context.Context, query string, args []any, each func(row) error) error {
	return sqlQuerier(s.reader.QueryContext)(ctx, query, args, each)
}

func (*sqlite) targets() string { return "SELECT value FROM json_each(detail, '$.targets')" }

// scrub empties the write-ahead log. secure_delete has seen to the file itself.
func (s *sqlite) scrub(ctx context.Context) error {
	var blocked, unused int
	if err := s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &unused, &unused); err != nil || blocked == 0 {
		return err
	}
	return errors.New("a long read, such as a backup, keeps copies of the erased data in SQLite's write-ahead log; purge again when it has ended")
}

func (s *sqlite) watcher() querier { return sqlQuerier(s.follower.QueryContext) }

func (*sqlite) awaitEdit(ctx context.Context) { <-ctx.Done() }

func (s *sqlite) snapshot(ctx context.Context, do func(querier) error) error {
	transaction, err := s.reader.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer transaction.Rollback() //nolint:errcheck // it only read
	return do(sqlQuerier(transaction.QueryContext))
}

func sqlQuerier(run func(context.Context, string, ...any) (*sql.Rows, error)) queryFunc {
	return func(ctx context.Context, query string, args []any, each func(row) error) error {
		rows, err := run(ctx, query, args...) //nolint:rowserrcheck // eachRow checks
		if err != nil {
			return err
		}
		defer rows.Close() //nolint:errcheck // Err reports the same
		return eachRow(rows, each)
	}
}

func (s *sqlite) write(ctx context.Context, do func(tx) error) error {
	transaction, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer transaction.Rollback() //nolint:errcheck // does nothing after a commit
	t := &sqliteTx{Tx: transaction, ctx: context.WithoutCancel(ctx)}
	if err := cmp.Or(do(t), t.err); err != nil {
		return err
	}
	return transaction.Commit()
}

// sqliteTx runs each statement at once, until one fails.
type sqliteTx struct {
	*sql.Tx
	// ctx never ends, or the driver would start a goroutine for each statement.
	// The transaction as a whole can still be cancelled.
	ctx context.Context
	err error
}

func (t *sqliteTx) ask(query string, args []any, each func(row) error) {
	if t.err == nil {
		t.err = sqlQuerier(t.QueryContext)(t.ctx, query, args, each)
	}
}

func (t *sqliteTx) exec(query string, args ...any) {
	if t.err == nil {
		_, t.err = t.ExecContext(t.ctx, query, args...)
	}
}

func (t *sqliteTx) insert(into table, rows [][]any) {
	if len(rows) == 0 || t.err != nil {
		return
	}
	placeholders := strings.Repeat(", ?", len(rows[0]))[2:]
	statement, err := t.PrepareContext(t.ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) %s", into.name, into.columns, placeholders, into.onConflict))
	if t.err = err; err != nil {
		return
	}
	defer statement.Close() //nolint:errcheck // the transaction's result is what counts
	for i := 0; i < len(rows) && t.err == nil; i++ {
		_, t.err = statement.ExecContext(t.ctx, rows[i]...)
	}
}

func (t *sqliteTx) flush(context.Context) error { return t.err }
func (*sqliteTx) announceEdit()                 {}
func (*sqliteTx) allowPauses()                  {}
