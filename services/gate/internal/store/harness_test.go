package store_test

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// database is an empty database that any number of stores can open.
type database struct {
	t       *testing.T
	options store.Options
	// owner is a connection with every right.
	owner *sql.DB
	// disarm removes the log's triggers.
	disarm string
}

// eachEngine is the conformance suite's driver: every engine passes every test.
func eachEngine(t *testing.T, test func(*testing.T, *database)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, newSQLite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newPostgres(t, testbed.PostgresURL(t)))
	})
}

func newPostgres(t *testing.T, url string) *database {
	d := newDatabase(t, store.Options{URL: url}, "pgx", url)
	d.disarm = "ALTER TABLE audit_log DISABLE TRIGGER ALL; ALTER TABLE evidence DISABLE TRIGGER ALL"
	return d
}

func newSQLite(t *testing.T) *database {
	path := filepath.Join(t.TempDir(), "interlock.db")
	d := newDatabase(t, store.Options{Path: path}, "sqlite", "file:"+path+"?_pragma=busy_timeout(5000)")
	d.disarm = "DROP TRIGGER audit_log_no_update; DROP TRIGGER audit_log_no_delete; DROP TRIGGER audit_log_no_replace; DROP TRIGGER evidence_no_update"
	return d
}

func newDatabase(t *testing.T, options store.Options, driver, source string) *database {
	owner, err := sql.Open(driver, source)
	must(t, err)
	t.Cleanup(func() { must(t, owner.Close()) })
	options.BufferBytes, options.Log = 1<<20, slog.New(slog.DiscardHandler)
	return &database{t: t, options: options, owner: owner}
}

func (d *database) open() *store.Store {
	d.t.Helper()
	s, err := store.Open(d.t.Context(), d.options)
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, s.Close()) })
	return s
}

func (d *database) try(statements string) error {
	_, err := d.owner.ExecContext(d.t.Context(), statements)
	return err
}

func (d *database) run(statements string) {
	d.t.Helper()
	must(d.t, d.try(statements))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func record(kind string, evidence any) *audit.Record {
	r := audit.Event(kind, "agent:test", nil)
	audit.Attach(r, evidence)
	return r
}

func fill(t *testing.T, s *store.Store, count int) {
	var last store.Pending
	for i := range count {
		last = s.Append(record("read", i))
	}
	last.Wait(t.Context())
}

func allRecords(t *testing.T, s *store.Store, filter *adminv1.AuditFilter) (records []*audit.Record) {
	t.Helper()
	for page, err := range audit.Source(s.ListAudit).Pages(t.Context(), &adminv1.ListAuditRequest{Filter: filter, WithEvidence: true}) {
		must(t, err)
		records = append(records, page.GetRecords()...)
	}
	return records
}

func verify(t *testing.T, s *store.Store) (int64, error) {
	head, err := audit.Verify(t.Context(), s.ListAudit)
	return head.GetSeq(), err
}

func newChange(keys ...string) store.Change {
	action := ledger.New(time.Now())
	action.Principal, action.Component = "agent:test", "demo"
	return changeOf(action, keys...)
}

func changeOf(action *gatev1.Action, keys ...string) store.Change {
	return store.Change{Action: action, Record: ledger.Record("request", action.GetPrincipal(), action, nil), Bind: keys}
}
