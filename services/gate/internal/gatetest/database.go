package gatetest

import (
	"context"
	"database/sql"
	"os/exec"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/interlock/interlock/internal/testbed"
)

// EachEngine runs a test in a world on SQLite, and in one on PostgreSQL.
func EachEngine(t *testing.T, options Options, test func(*testing.T, *World)) {
	t.Parallel()
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			options := options
			if engine == "postgres" {
				options.Database = testbed.PostgresURL(t)
			}
			test(t, New(t, options))
		})
	}
}

// SQL runs statements on the store, as someone with the database's own keys could.
func (w *World) SQL(statements string) {
	w.T.Helper()
	driver, source := "sqlite", "file:"+w.Dir.Path("interlock.db")+"?_pragma=busy_timeout(5000)"
	if w.options.Database != "" {
		driver, source = "pgx", w.options.Database
	}
	db, err := sql.Open(driver, source)
	w.Must(err)
	_, err = db.ExecContext(context.Background(), statements)
	w.Must(err)
	w.Must(db.Close())
}

// DisarmTriggers lets [World.SQL] edit the log.
func (w *World) DisarmTriggers() {
	if w.options.Database != "" {
		w.SQL("ALTER TABLE audit_log DISABLE TRIGGER ALL")
	} else {
		w.SQL("DROP TRIGGER audit_log_no_update; DROP TRIGGER audit_log_no_delete")
	}
}

// FailWrites makes a SQLite store refuse new records until the result is called.
func (w *World) FailWrites() (mend func()) {
	w.SQL("CREATE TRIGGER full_disk BEFORE INSERT ON audit_log BEGIN SELECT RAISE(ABORT, 'disk full'); END")
	return func() {
		w.SQL("DROP TRIGGER full_disk")
		w.Eventually("the store takes writes", func() bool { return w.Status().GetStoreError() == "" })
	}
}

// ReadAside reads a file in another process. Closing one here would drop SQLite's locks on it.
func (w *World) ReadAside(path string) []byte {
	content, err := exec.Command("cat", path).Output()
	w.Must(err)
	return content
}

// Repeat runs do with each number below count, many at a time.
func (w *World) Repeat(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	w.Must(group.Wait())
}
