package retention_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func now() string { return time.Now().Format(time.RFC3339Nano) }

// holds searches every table that has content and, for SQLite, the files' own bytes.
func holds(w *World, text string) (found bool) {
	backup := filepath.Join(w.T.TempDir(), "backup")
	w.As(Admin).Do("store", "backup", backup, "--dir", string(w.Dir))
	files, err := filepath.Glob(w.Dir.Path("interlock.db*"))
	w.Must(err)
	for _, path := range append(files, backup) {
		found = found || bytes.Contains(w.ReadAside(path), []byte(text))
	}
	return found
}

func TestPurgeErasesWhatItNamesAndTheChainStillVerifies(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		change := func(name string) Answer {
			request := Keyed(name, Commit("main", name, "customer-"+name+"\n"))
			request.Reason = "asked by customer-" + name
			return w.As(Agent).Resume(w.Approved(request)).Is("VERIFIED")
		}
		old, rejected := change("old"), w.As(Agent).Send(Commit("main", "rejected", "customer-rejected"))
		w.As(Approver).Do("approvals", "reject", rejected.GetActionId(), "--reason", "customer-rejected said no")
		w.As(Agent).Send(Call("git_grep", `{"pattern": "customer-sought"}`)).Is("OK")
		waiting, cut := w.Approved(Commit("main", "waiting", "later")), now()
		named, _ := change("named"), change("kept")

		w.As(Auditor).Fails("admin right", "audit", "purge", "--before", cut, "--reason", "retention")
		w.As(Admin).Fails("give a reason", "audit", "purge", "--before", cut)
		w.As(Admin).Fails("future", "audit", "purge", "--before", "2999-01-01", "--reason", "retention")
		w.As(Admin).Fails("has not ended", "audit", "purge", "--action", waiting.GetActionId(), "--reason", "erasure")
		w.Contains(w.As(Admin).Do("audit", "purge", "--action", named.GetActionId(), "--reason", "erasure"), "3 records", "1 actions")
		if holds(w, "customer-named") || !holds(w, "customer-old") {
			t.Error("the purge of one action erased too little or too much")
		}
		w.As(Admin).Do("audit", "purge", "--before", cut, "--reason", "retention")
		for name, want := range map[string]bool{"old": false, "rejected": false, "sought": false, "kept": true} {
			if holds(w, "customer-"+name) != want {
				t.Errorf("customer-%s in the store: want %t", name, want)
			}
		}
		w.Contains(w.As(Auditor).Do("audit", "verify"), "is whole", "was purged")

		w.As(Agent).Undo(old).Is("NO_UNDO")
		w.As(Agent).Send(Keyed("old", Commit("main", "old", "customer-old\n"))).Is("KEY_REUSED")
		w.As(Agent).Send(Commit("main", "rejected", "customer-rejected")).Is("NEEDS_APPROVAL")
		w.As(Agent).Resume(waiting).Is("VERIFIED")
		w.SQL("DELETE FROM evidence WHERE seq = (SELECT max(seq) FROM evidence)")
		w.As(Auditor).Fails("no purge accounts", "audit", "verify")
	})
}

func TestPurgeGoesOnUntilItIsComplete(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		w.Repeat(2100, func(int) { w.As(Agent).Send(Read()) })
		w.Repeat(210, func(i int) { w.As(Agent).Send(Commit("main", "a", fmt.Sprint(i))) })
		w.As(Admin).Do("stop")
		w.As(Admin).Do("rearm", "--reason", "all have ended")
		w.Contains(w.As(Admin).Do("audit", "purge", "--before", "0s", "--reason", "retention"), "2310 records", "210 actions")
		if _, err := w.As(Admin).Admin.Purge(t.Context(), &adminv1.PurgeRequest{Scope: &adminv1.PurgeRequest_Cursor{Cursor: &adminv1.PurgeCursor{PurgeSeq: 1}}}); err == nil {
			t.Error("a cursor that names no purge was taken")
		}
	})
}

func TestArchivesAndTheRestOfTheLogVerifyAsOneChain(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		auditor, checkpoint := w.As(Auditor), w.Dir.Path("checkpoint")
		archive := func(name string) []string {
			return []string{"audit", "archive", w.Dir.Path(name), "--dir", string(w.Dir), "--before", now()}
		}
		done := w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
		w.Must(os.WriteFile(checkpoint, []byte(auditor.Do("audit", "checkpoint")), 0o600))
		w.As(Admin).Do("audit", "purge", "--action", done.GetActionId(), "--reason", "erasure")
		w.Contains(auditor.Do(archive("first")...), "Moved records 1 to")
		auditor.Fails("exists", archive("first")...)
		w.Repeat(2100, func(int) { w.As(Agent).Send(Read()) })
		auditor.Do(archive("second")...)
		w.As(Agent).Send(Read()).Is("OK")

		if left := w.Records(&adminv1.AuditFilter{}); len(left) != 2 || left[0].GetKind() != "audit.archive" {
			t.Errorf("the store still has %v", left)
		}
		first, second := w.Dir.Path("first"), w.Dir.Path("second")
		w.Contains(auditor.Do("audit", "verify"), "2 records", "not checked")
		w.Contains(auditor.Do("audit", "verify", "--archive", first, "--archive", second, "--checkpoint", checkpoint), "agrees")
		auditor.Do("audit", "verify", "--file", second)
		auditor.Fails("was archived", "audit", "verify", "--checkpoint", checkpoint)
		auditor.Fails("removed or moved", "audit", "verify", "--archive", first)
		auditor.Fails("were archived", "audit", "export", "--after", "1")
		w.Must(os.WriteFile(second, []byte(strings.Replace(string(w.ReadAside(second)), Agent, OtherAgent, 1)), 0o600))
		auditor.Fails("edited", "audit", "verify", "--archive", second)

		w.SQL("UPDATE head SET archived_seq = seq - 1, archived_hash = (SELECT hash FROM audit_log WHERE seq = head.seq - 1)")
		auditor.Fails("no record tells of archiving", "audit", "verify")
	})
}

func TestBrokenLogIsNotArchived(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		w.As(Agent).Send(Read())
		w.SQL("DELETE FROM evidence")
		w.As(Admin).Fails("broken", "audit", "archive", w.Dir.Path("archive"), "--dir", string(w.Dir), "--before", "0s")
		if _, err := os.Stat(w.Dir.Path("archive")); err == nil || w.Records(&adminv1.AuditFilter{})[0].GetSeq() != 1 {
			t.Error("something was archived")
		}
	})
}
