package identity_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestSessionHasWhatAgentPersonAndScopeAllAllow(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing(`["git_*"], namespaces: ["*"]`, `["git_*"], namespaces: [main, "fix/*"]`, `tools: ["*"], namespaces: ["*"]`, `tools: ["*"], namespaces: [main, "*/a", "*/b"]`)})
	session, _ := w.As(Approver).Session(&adminv1.SessionScope{Namespaces: []string{"main", "*a", "*c"}})
	session.Send(Commit("fix/a", "f", "x")).Is("VERIFIED")
	for _, branch := range []string{"try/a", "fix/c", "fix/b"} { // beyond the agent, the person, and the scope
		session.Send(Commit(branch, "f", "x")).Is("OUT_OF_SCOPE")
	}
	for verdict, scope := range map[string]*adminv1.SessionScope{"NOT_GRANTED": {ReadOnly: true}, "UNKNOWN_COMPONENT": {Components: []string{"other"}}} {
		narrow, _ := w.As(Approver).Session(scope)
		narrow.Send(Commit("main", "f", "x")).Is(verdict)
	}
	reader, _ := w.As(Approver).Session(&adminv1.SessionScope{Tools: []string{"git_read_*"}})
	reader.Send(Read()).Is("OK")
	reader.Send(Commit("main", "f", "x")).Is("NOT_GRANTED", "session's scope")
	w.As(Auditor).Fails("no grant", "session", "open", Agent)
	former, _ := w.As(Second).Session(nil)
	w.SetPolicy(Standing(`, "user:second"]`, "]"), "")
	former.Send(Read()).Is("UNKNOWN_COMPONENT")

	w.As(Admin).Do("stop", "--principal", Approver)
	reader.Send(Read()).Is("STOPPED")
	w.As(Agent).Send(Read()).Is("OK")

	session.Fails("only a person", "session", "open", Agent)
	session.Fails("only a person", "incident", "declare")
	w.As(Approver).Fails("no tool matches", "session", "open", Agent, "--tool=git_comit")
	w.As(Approver).Fails("--namespace is empty", "session", "open", Agent, "--namespace=")
	w.As(Approver).Fails("no principal", "session", "open", "agent:nobody")
	w.As(Approver).Fails("must be agent:NAME", "session", "open", Admin)
	w.As(Approver).Fails("7 days", "session", "open", Agent, "--life=200h")
}

func TestSessionEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *World, id string){
		"closed":         func(w *World, id string) { w.As(Approver).Do("session", "close", id) },
		"person revoked": func(w *World, _ string) { w.As(Admin).Do("principal", "revoke", Approver) },
		"agent revoked":  func(w *World, _ string) { w.As(Admin).Do("principal", "revoke", Agent) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			session, id := w.As(Approver).Session(nil)
			w.Contains(w.As(Approver).Do("session", "list"), id)
			w.Contains(session.Do("status"), id)
			w.As(OtherAgent).Fails("no session", "session", "close", id)
			end(w, id)
			session.Fails("unauthenticated", "status")
			w.Contains(w.As(Auditor).Do("session", "list"), "No sessions")
		})
	}
	w := New(t, Options{})
	words := strings.Fields(w.As(Approver).Do("session", "open", Agent, "--life=2s"))
	w.Eventually("the session expires", func() bool { code, _ := w.WithToken(words[len(words)-1]).CLI("", "status"); return code == 1 })
}

func TestOriginatorIsOnEveryRecordAndSeenByRules(t *testing.T) {
	rules := `package interlock.rules.four_eyes

require_approval contains {"id": "four_eyes", "message": input.originator, "exclude_originator": true} if input.session != ""
`
	EachEngine(t, Options{Rules: rules}, func(t *testing.T, w *World) {
		session, _ := w.As(Approver).Session(nil)
		waiting := session.Send(Keyed("k", Commit("fix", "f", "x"))).Is("NEEDS_APPROVAL", Approver)
		w.WantError(w.As(Approver).Approve(waiting), codes.FailedPrecondition, "someone else")
		w.Must(w.As(Second).Approve(waiting))

		// The agent's other tokens can neither see nor run what it proposed for this person.
		another, _ := w.As(Second).Session(nil)
		another.Resume(waiting).Is("UNKNOWN_ACTION")
		w.As(Agent).Resume(waiting).Is("UNKNOWN_ACTION")
		w.As(Agent).Send(Keyed("k", Commit("other", "g", "x"))).Is("VERIFIED")
		session.Resume(waiting).Is("VERIFIED")
		session.Send(Read()).Is("OK")

		var kinds []string
		for _, record := range w.Records(&adminv1.AuditFilter{Originator: Approver}) {
			kinds = append(kinds, record.GetKind())
		}
		if got := strings.Join(kinds, " "); got != "session.open request approval dispatch receipt read" {
			t.Errorf("got %s", got)
		}
		w.Contains(w.As(Auditor).Do("audit", "verify"), "whole")
	})
}
