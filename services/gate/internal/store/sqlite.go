package store

import (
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
	reader, writer *sql.DB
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
	connect := func(most int, settings string) (*sql.DB, error) {
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(2000)&" + settings}).String())
		if err == nil {
			db.SetMaxOpenConns(most)
			db.SetMaxIdleConns(most)
		}
		return db, err
	}
	s := &sqlite{}
	if s.writer, err = connect(1, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"); err != nil {
		return nil, err
	}
	if s.reader, err = connect(4, "_pragma=query_only(1)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	if err := migrate(ctx, goose.DialectSQLite3, s.writer, "sqlite"); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), s.close())
	}
	return s, nil
}

func (s *sqlite) close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

func (*sqlite) oneOf(values []string) (string, any) {
	list, _ := json.Marshal(values) // strings always encode
	return "IN (SELECT value FROM json_each($1))", string(list)
}

func (s *sqlite) query(ctx context.Context, query string, args []any, each func(row) error) error {
	rows, err := s.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return eachRow(rows, each)
}

func (s *sqlite) write(ctx context.Context, do func(tx) error) error {
	transaction, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer transaction.Rollback() //nolint:errcheck // does nothing after a commit
	if err := do(sqliteTx{transaction}); err != nil {
		return err
	}
	return transaction.Commit()
}

// sqliteTx leaves cancelling to its transaction: the driver starts a goroutine
// for each statement whose context can end.
type sqliteTx struct{ *sql.Tx }

func (t sqliteTx) query(ctx context.Context, query string, args []any, each func(row) error) error {
	rows, err := t.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return err
	}
	return eachRow(rows, each)
}

func (t sqliteTx) exec(ctx context.Context, query string, args ...any) error {
	_, err := t.ExecContext(context.WithoutCancel(ctx), query, args...)
	return err
}

func (t sqliteTx) insert(ctx context.Context, into table, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	placeholders := strings.Repeat(", ?", len(rows[0]))[2:]
	statement, err := t.PrepareContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) %s", into.name, into.columns, placeholders, into.onConflict))
	if err != nil {
		return err
	}
	defer statement.Close() //nolint:errcheck // the transaction's result is what counts
	for _, values := range rows {
		if _, err := statement.ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	return nil
}

func eachRow(rows *sql.Rows, each func(row) error) error {
	defer rows.Close() //nolint:errcheck // Err reports the same
	for rows.Next() {
		if err := each(rows); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}
