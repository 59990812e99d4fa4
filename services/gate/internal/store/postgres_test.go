package store_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func trip(t *testing.T, s *store.Store, name string) {
	t.Helper()
	must(t, s.Govern(t.Context(), func(*control.State) (control.Edit, error) {
		return control.Edit{Record: record("stop", nil), Put: []proto.Message{&adminv1.Stop{Name: name}}}, nil
	}))
}

func TestReplicasThatStartTogetherMigrateOnceAndFollowEachOther(t *testing.T) {
	t.Parallel()
	for name, route := range map[string]func(testing.TB, string) string{
		"direct":           func(_ testing.TB, url string) string { return url },
		"behind PgBouncer": testbed.PgBouncer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := testbed.PostgresURL(t)
			d := newPostgres(t, direct)
			d.options.URL = route(t, direct)
			replicas := make([]*store.Store, 6)
			var starting sync.WaitGroup
			for i := range replicas {
				starting.Go(func() {
					replicas[i] = d.open()
					for range 10 {
						must(t, replicas[i].Commit(newChange(rand.Text())))
					}
				})
			}
			starting.Wait()
			trip(t, replicas[0], "all")
			for _, s := range replicas {
				eventually(t, "each replica has the stop", func() bool { return len(s.Control().Stops) == 1 })
			}
			if count, err := verify(t, replicas[1]); err != nil || count != 61 {
				t.Errorf("%d records, %v", count, err)
			}
		})
	}
}

func TestGateRunsAsARoleThatCannotEditTheLog(t *testing.T) {
	t.Parallel()
	owner := newPostgres(t, testbed.PostgresURL(t))
	role := `gate "` + rand.Text()
	owner.run(fmt.Sprintf(`CREATE ROLE "%s" LOGIN PASSWORD 'p'`, strings.ReplaceAll(role, `"`, `""`)))
	address, err := url.Parse(owner.options.URL)
	must(t, err)
	address.User = url.UserPassword(role, "p")
	gate := newPostgres(t, address.String())
	if _, err := store.Open(t.Context(), gate.options); err == nil || !strings.Contains(err.Error(), "store migrate --grant") {
		t.Fatalf("before the grant: %v", err)
	}
	must(t, owner.open().Grant(t.Context(), role))
	if err := owner.open().Grant(t.Context(), "postgres"); err == nil {
		t.Error("a superuser passed for a role with the least rights")
	}

	s := gate.open()
	change := newChange("key")
	must(t, s.Commit(change))
	must(t, s.Commit(store.Change{Action: change.Action, Record: record("receipt", 1), Release: []string{"key"}}))
	trip(t, s, "all")
	owner.run(owner.disarm)
	for _, statement := range []string{"UPDATE audit_log SET kind = ''", "DELETE FROM audit_log", "TRUNCATE audit_log", "DROP TABLE audit_log", "ALTER TABLE audit_log ENABLE TRIGGER ALL"} {
		if gate.try(statement) == nil {
			t.Errorf("the role ran %s", statement)
		}
	}
	if count, err := verify(t, s); err != nil || count != 3 {
		t.Errorf("%d records, %v", count, err)
	}
}

// A write gives up after three seconds, so one that passes was held up for less.
func TestWriteGetsTheLockFromAHolderThatIsFrozen(t *testing.T) {
	t.Parallel()
	d := newPostgres(t, testbed.PostgresURL(t))
	s := d.open()
	frozen, err := d.owner.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = frozen.ExecContext(t.Context(), "SELECT FROM head FOR UPDATE")
	must(t, err)
	must(t, s.Commit(newChange()))
	if frozen.Commit() == nil {
		t.Error("the frozen holder went on afterwards")
	}
}

func TestRecordIsWrittenOnceThoughTheAnswerToItsCommitIsLost(t *testing.T) {
	t.Parallel()
	d := newPostgres(t, testbed.PostgresURL(t))
	proxy := testbed.NewProxy(t, d.options.URL)
	d.options.URL = proxy.URL
	s := d.open()
	fill(t, s, 1)
	var lost atomic.Bool
	proxy.LoseReply.Store(new(func(sent []byte) bool { return bytes.Contains(sent, []byte("in_doubt")) && !lost.Swap(true) }))
	s.Append(record("in_doubt", nil)).Wait(t.Context())
	eventually(t, "the store works again", func() bool { return s.Commit(newChange()) == nil })
	if found := allRecords(t, s, &adminv1.AuditFilter{Kind: "in_doubt"}); len(found) != 1 || !lost.Load() {
		t.Errorf("the log has %v", found)
	}
}

func TestReplicaFollowsADatabaseThatWentBackInTime(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s := d.open()
		trip(t, s, "lost")
		d.run("DELETE FROM control; UPDATE head SET control_version = 0")
		trip(t, d.open(), "since")
		eventually(t, "the replica has the later stop", func() bool { return len(s.Control().Stops) == 1 && s.Control().Stops[0].GetName() == "since" })
		d.run("DELETE FROM control; UPDATE head SET control_version = 0")
		eventually(t, "the replica has no stop", func() bool { return len(s.Control().Stops) == 0 })
	})
}

func TestUnusableDatabaseIsRefusedWithoutShowingItsPassword(t *testing.T) {
	t.Parallel()
	d := newPostgres(t, testbed.PostgresURL(t))
	latin := "latin_" + strings.ToLower(rand.Text())
	d.run("CREATE DATABASE " + latin + " ENCODING 'LATIN1' TEMPLATE template0")
	for text, want := range map[string]string{
		"postgres://gate:s3cret%zz@127.0.0.1/db":                              "not of the form",
		strings.Replace(d.options.URL, "//postgres:", "//postgres:s3cret", 1): "password authentication failed",
		d.options.URL + "&dbname=" + latin:                                    "LATIN1",
	} {
		if _, err := store.Open(t.Context(), store.Options{URL: text}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestCopyTakesEveryTable(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		source, copied := d.open(), newSQLite(t)
		fill(t, source, 4500)
		must(t, source.Commit(newChange("key")))
		must(t, source.ChargeBytes(t.Context(), map[string]store.Charge{"agent:a": {Spent: store.Spent{Time: time.Now(), Bytes: 1}}}))
		must(t, source.Govern(t.Context(), func(*control.State) (control.Edit, error) {
			return control.Edit{Record: record("policy", nil), Put: []proto.Message{&adminv1.Panic{}, &adminv1.PolicyFiles{Revision: "r"}}}, nil
		}))
		must(t, source.AddReceiver(t.Context(), "hook"))
		var reports int
		must(t, source.CopyTo(t.Context(), copied.open(), func(_, _ int64) { reports++ }))
		if count, err := verify(t, copied.open()); err != nil || count != 4502 || reports != 3 {
			t.Errorf("%d records after %d reports, %v", count, reports, err)
		}
		var tables string
		must(t, copied.owner.QueryRowContext(t.Context(), "SELECT group_concat(name) FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 's[qc]*' AND name NOT IN ('writers', 'replicas')").Scan(&tables))
		for table := range strings.SplitSeq(tables, ",") {
			var have, want int
			must(t, d.owner.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&want))
			must(t, copied.owner.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&have))
			if have != want || want == 0 {
				t.Errorf("%s has %d of %d rows", table, have, want)
			}
		}
		if err := source.CopyTo(t.Context(), copied.open(), nil); err == nil || !strings.Contains(err.Error(), "already holds") {
			t.Errorf("a second copy: %v", err)
		}
	})
}

func TestBatchThatArrivesAfterItsSuccessorWritesNothing(t *testing.T) {
	t.Parallel()
	d := newPostgres(t, testbed.PostgresURL(t))
	s := d.open()
	fill(t, s, 1)
	// The next batch now looks as one does that the network held back. Its record is written by the slow way alone.
	d.run("UPDATE writers SET batch = batch + 100; CREATE TRIGGER one_way BEFORE INSERT ON audit_log FOR EACH ROW WHEN (current_query() LIKE 'WITH%') EXECUTE FUNCTION refuse('late')")
	must(t, s.Commit(newChange()))
	if count, err := verify(t, s); count != 2 || err != nil {
		t.Errorf("%d records, %v", count, err)
	}
}
