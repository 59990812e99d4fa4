package audit_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func save(w *World, text string) string {
	file, err := os.CreateTemp(string(w.Dir), "saved")
	w.Must(err)
	_, err = file.WriteString(text)
	w.Must(err)
	w.Must(file.Close())
	return file.Name()
}

// rewrite edits the log as a superuser would who knows its format, and leaves a chain that is whole.
func rewrite(w *World, edit func([]*audit.Record) []*audit.Record) {
	statements, head := "", &adminv1.Head{}
	for _, r := range edit(w.Records(&adminv1.AuditFilter{})) {
		audit.Link(head, r)
		statements += fmt.Sprintf("UPDATE audit_log SET principal = '%s', hash = '%s' WHERE seq = %d;", r.GetPrincipal(), r.GetHash(), r.GetSeq())
	}
	w.DisarmTriggers()
	w.SQL(statements + fmt.Sprintf(`DELETE FROM audit_log WHERE seq > %d; DELETE FROM evidence WHERE seq > %[1]d; UPDATE head SET seq = %[1]d, hash = '%s'`, head.GetSeq(), head.GetHash()))
}

func TestCheckpointExposesALogThatWasShortenedOrRewritten(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string]func([]*audit.Record) []*audit.Record{
		"was removed": func(all []*audit.Record) []*audit.Record { return all[:len(all)-2] },
		"was rewritten": func(all []*audit.Record) []*audit.Record {
			all[len(all)-2].Principal = OtherAgent
			return all
		},
	} {
		t.Run(want, func(t *testing.T) {
			EachEngine(t, Options{}, func(_ *testing.T, w *World) {
				auditor := w.As(Auditor)
				lines := auditor.Do("audit", "checkpoint")
				w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
				lines += auditor.Do("audit", "checkpoint", "--dir", string(w.Dir))
				checkpoints := save(w, "\ufeff"+strings.ReplaceAll(lines, "\n", "\r\n\r\n"))
				w.Contains(auditor.Do("audit", "verify", "--checkpoint", checkpoints), "every checkpoint given (2)")

				rewrite(w, edit)
				auditor.Do("audit", "verify")
				auditor.Fails(want, "audit", "verify", "--checkpoint", checkpoints)
				auditor.Fails(want, "audit", "verify", "--checkpoint", checkpoints, "--file", save(w, auditor.Do("audit", "export")), "--key", w.Dir.Path("ca", "audit.pub"))
			})
		})
	}
}

func TestCheckpointMustBeSignedWithTheKey(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	auditor := w.As(Auditor)
	line := auditor.Do("audit", "checkpoint")
	auditor.Fails("signature", "audit", "verify", "--checkpoint", save(w, strings.Replace(line, `"seq":"`, `"seq":"1`, 1)))
	auditor.Fails("empty", "audit", "verify", "--checkpoint", save(w, "\n"))
	auditor.Fails("no Ed25519 public key", "audit", "verify", "--checkpoint", save(w, line), "--key", w.Dir.Path("ca", "ca.crt"))
	w.Must(audit.CreateKey(w.Dir.Path("other.key"), w.Dir.Path("other.pub")))
	auditor.Fails("signature", "audit", "verify", "--checkpoint", save(w, line), "--key", w.Dir.Path("other.pub"))
}

func TestEvidencePackTellsTheWholeStoryAndVerifiesWithNoGate(t *testing.T) {
	EachEngine(t, Options{Policy: Required}, func(_ *testing.T, w *World) {
		auditor, approved := w.As(Auditor), w.Approved(Commit("main", "README.md", "# Fixed\n"))
		w.As(OtherAgent).Send(Read())
		w.As(Agent).Resume(approved).Is("VERIFIED")
		pack, revision := auditor.Do("audit", "pack", approved.GetActionId()), w.Status().GetPolicyRevision()
		auditor.Do("audit", "verify", "--checkpoint", save(w, pack))
		auditor.Fails("no record", "audit", "pack", "nothing")
		w.Must(w.Stop())

		verify := func(text string) []string {
			return []string{"audit", "verify", "--pack", save(w, text), "--key", w.Dir.Path("ca", "audit.pub")}
		}
		w.Contains(auditor.Do(verify(pack)...), Agent, Approver, revision, "+# Fixed", "VERIFIED")
		auditor.Fails("edited", verify(strings.ReplaceAll(pack, Approver, Second))...)
		auditor.Fails("evidence was edited", verify(strings.ReplaceAll(pack, "Fixed", "Faked"))...)
		start, end := strings.LastIndex(pack, ",\n    {"), strings.LastIndex(pack, "\n  ]")
		auditor.Fails("signature", verify(pack[:start]+pack[end:])...)
	})
}

func TestFiltersSelectExactlyTheirRecords(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		start := time.Now().Format(time.RFC3339Nano)
		first := w.As(Agent).Send(Commit("fix", "100%_é.md", "a")).Is("VERIFIED").GetActionId()
		middle := time.Now().Format(time.RFC3339Nano)
		w.As(OtherAgent).Send(Commit("fixes", "README.md", "b")).Is("VERIFIED")
		w.As(Agent).Send(Read()).Is("OK")
		w.As(Admin).Do("stop", "--reason", "fix\x00", "--component", "hidden")
		for flags, want := range map[string]int{
			"": 6, "--until " + middle: 2, "--since " + middle: 4, "--until 1h": 0, "--until 2d": 0, "--until 2001-02-03": 0,
			"--principal agent:demo": 3, "--component hidden": 1, "--outcome verified": 2, "--action " + first: 2, "--kind \x00": 0,
			"--target fix": 2, "--target fix:100%_é.md": 2, "--target 100%_é.md": 2, "--target README.md": 3,
			"--target readme.md": 0, "--target %": 0, "--target .md": 0, "--target '": 0, "--target \x00": 0,
		} {
			if got := strings.Count(w.As(Auditor).Do(strings.Fields("audit export --since "+start+" "+flags)...), "\n"); got != want {
				t.Errorf("%q gives %d records, want %d", flags, got, want)
			}
		}
		w.As(Auditor).Fails("an age such as", "audit", "list", "--since", "yesterday")
	})
}

func TestFollowGivesEachRecordOnceThroughAnOutage(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	ctx, stop := context.WithCancel(t.Context())
	feed, err := os.Create(w.Dir.Path("feed"))
	w.Must(err)
	ended := make(chan int)
	go func() { ended <- w.As(Auditor).Stream(ctx, feed, "audit", "export", "--follow") }()
	fed := func() bool {
		text, err := os.ReadFile(feed.Name())
		return err == nil && strings.Count(string(text), "\n") == len(w.Records(&adminv1.AuditFilter{}))
	}
	w.Eventually("the feed has the log so far", fed)
	w.SQL("ALTER TABLE evidence RENAME TO lost")
	w.As(Agent).Send(Read()).Is("OK")
	time.Sleep(600 * time.Millisecond)
	w.SQL("ALTER TABLE lost RENAME TO evidence")
	w.Eventually("the store takes writes", func() bool { return w.Status().GetStoreError() == "" })
	w.Eventually("the feed has the read", fed)
	stop()
	<-ended
	w.Must(feed.Close())
	w.As(Auditor).Do("audit", "verify", "--file", feed.Name())
}

func TestAuditRightReadsAndNothingElse(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Auditor).Send(Read()).Is("UNKNOWN_COMPONENT")
	var allowed []string
	service := adminv1.File_interlock_admin_v1_admin_proto.Services().Get(0)
	for i := range service.Methods().Len() {
		name := string(service.Methods().Get(i).Name())
		if _, answer := w.As(Auditor).Post("/"+string(service.FullName())+"/"+name, "application/json", []byte("{}")); !strings.Contains(string(answer), "permission_denied") {
			allowed = append(allowed, name)
		}
	}
	if got := strings.Join(allowed, " "); got != "Status ListActions GetAction ListSessions ListIncidents ListAudit CountDecisions SignCheckpoint CreateSignInLink SignOut" {
		t.Errorf("an auditor can call %s", got)
	}
}
