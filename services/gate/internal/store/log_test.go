package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func TestLogRefusesEverythingButInsert(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s := d.open()
		fill(t, s, 3)
		for _, statement := range []string{
			"UPDATE audit_log SET principal = 'user:other' WHERE seq = 2",
			"DELETE FROM audit_log WHERE seq = 3",
			"DELETE FROM audit_log",
			"TRUNCATE audit_log",
			"INSERT OR REPLACE INTO audit_log SELECT * FROM audit_log WHERE seq = 2",
			"UPDATE evidence SET body = '0'",
		} {
			if d.try(statement) == nil {
				t.Errorf("the database ran %s", statement)
			}
		}
		if count, err := verify(t, s); err != nil || count != 3 {
			t.Errorf("%d records, %v", count, err)
		}
	})
}

func TestVerifyNamesThePlaceOfAnyTampering(t *testing.T) {
	for name, c := range map[string]struct {
		statements string
		at         int64
	}{
		"edited":           {"UPDATE audit_log SET outcome = 'REFUSED' WHERE seq = 4", 4},
		"backdated":        {"UPDATE audit_log SET time = time - 1 WHERE seq = 4", 4},
		"text shifted":     {"UPDATE audit_log SET kind = 'rea', principal = 'dagent:test' WHERE seq = 4", 4},
		"removed":          {"DELETE FROM audit_log WHERE seq = 4", 4},
		"first removed":    {"DELETE FROM audit_log WHERE seq = 1", 1},
		"tail removed":     {"DELETE FROM audit_log WHERE seq > 6", 7},
		"swapped":          {"UPDATE audit_log SET seq = 0 WHERE seq = 4; UPDATE audit_log SET seq = 4 WHERE seq = 5; UPDATE audit_log SET seq = 5 WHERE seq = 0", 4},
		"evidence edited":  {"UPDATE evidence SET body = '99' WHERE seq = 4", 4},
		"evidence removed": {"DELETE FROM evidence WHERE seq = 4", 4},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, d *database) {
				s := d.open()
				fill(t, s, 9)
				d.run(d.disarm)
				d.run(c.statements)
				_, err := verify(t, s)
				if broken, ok := errors.AsType[*audit.Break](err); !ok || broken.Seq != c.at {
					t.Errorf("want a break at %d, got %v", c.at, err)
				}
			})
		})
	}
}

func TestWritersOnSeveralReplicasMakeOneWholeChain(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		const writers, each = 12, 40
		replicas := []*store.Store{d.open(), d.open(), d.open()}
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(writer)))
				for i := range each {
					s, r := replicas[random.IntN(len(replicas))], record(fmt.Sprint(writer), []any{i, awkwardText(random)})
					change := newChange()
					if change.Record = r; random.IntN(2) == 0 {
						s.Append(r).Wait(t.Context())
					} else if err := s.Commit(change); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writing.Wait()
		if count, err := verify(t, replicas[0]); err != nil || count != writers*each {
			t.Fatalf("%d records, %v", count, err)
		}
		for i, r := range allRecords(t, replicas[1], &adminv1.AuditFilter{Kind: "7"}) {
			if !strings.HasPrefix(r.GetEvidenceJson(), fmt.Sprintf("[%d,", i)) {
				t.Fatalf("a writer's record %d is %s", i, r.GetEvidenceJson())
			}
		}
	})
}

func awkwardText(random *rand.Rand) (text string) {
	pieces := []string{"\x00", "\xff", "'", `"`, `\`, "$1", "?", "{,}", "é", "🙂", "\r\n", "NULL"}
	for range random.IntN(8) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestRecordsWaitOutAnOutageAndAnyLossIsRecorded(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		const sent = 100
		d.options.BufferBytes = 10_000
		s := d.open()
		d.run("ALTER TABLE evidence RENAME TO lost")
		for range sent {
			fill(t, s, 1)
		}
		if err := s.Commit(newChange()); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a change got %v", err)
		}
		d.run("ALTER TABLE lost RENAME TO evidence")
		var losses []*audit.Record
		eventually(t, "the loss is recorded", func() bool {
			losses = allRecords(t, s, &adminv1.AuditFilter{Kind: "audit.loss"})
			return losses != nil
		})
		kept := len(allRecords(t, s, &adminv1.AuditFilter{Kind: "read"}))
		if want := fmt.Sprintf(`{"records":%d}`, sent-kept); kept == 0 || losses[0].GetDetailJson() != want {
			t.Errorf("%d records were kept, and the loss is %s", kept, losses[0].GetDetailJson())
		}
		_, err := verify(t, s)
		must(t, err)
	})
}

func TestStoreOfANewerReleaseIsRefused(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		d.open()
		d.run("INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)")
		if _, err := store.Open(t.Context(), d.options); err == nil || !strings.Contains(err.Error(), "newer release") {
			t.Errorf("got %v", err)
		}
	})
}
