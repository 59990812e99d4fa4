package pipeline_test

import (
	"context"
	"strings"
	"testing"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestFailingStoreRefusesMutationsAndAnswersReads(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	mend := w.FailWrites()
	for range 3 {
		w.As(Agent).Send(Commit("fix", "a", "a")).Is("AUDIT_UNAVAILABLE")
		w.As(Agent).Send(Read()).Is("OK")
	}
	if w.Adapter.Calls("Apply") > 0 {
		t.Fatal("a change was sent without its record")
	}
	mend()
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
	if reads, refusals := w.Records(&adminv1.AuditFilter{Kind: "read"}), w.Records(&adminv1.AuditFilter{Kind: "refusal"}); len(reads) != 3 || len(refusals) != 3 {
		t.Errorf("%d reads and %d refusals arrived late; want 3 of each", len(reads), len(refusals))
	}
	_, err := audit.Verify(t.Context(), w.As(Auditor).Audit())
	w.Must(err)
}

func TestReadsEndWithTheGracePeriod(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Store.Grace = 2 * time.Second }})
	w.SQL("ALTER TABLE head RENAME TO lost")
	w.As(Agent).Send(Read()).Is("OK")
	w.Eventually("reads are refused", func() bool { return w.As(Agent).Send(Read()).Verdict() == "AUDIT_UNAVAILABLE" })
	w.SQL("ALTER TABLE lost RENAME TO head")
	w.Eventually("reads are answered", func() bool { return w.As(Agent).Send(Read()).Verdict() == "OK" })
}

func TestReceiptArrivesOnceTheStoreIsBack(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.AnswerTime = 300 * time.Millisecond }})
	release := w.Adapter.HoldApplies()
	id := w.As(Agent).Send(Commit("fix", "a", "a")).Is("IN_PROGRESS").GetActionId()
	mend := w.FailWrites()
	release()
	w.Eventually("the receipt has failed", func() bool { return w.Status().GetStoreError() != "" })
	mend()
	w.Eventually("the action is verified", func() bool { return audit.Short(w.As(Agent).Action(id).GetOutcome()) == "VERIFIED" })
}

// duringPreview runs do once, between the gate's first look at a change and its dispatch.
func duringPreview(w *World, do func()) {
	w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
		w.Adapter.Hook(Hooks{})
		do()
		return w.Adapter.Real.Preview(ctx, in)
	}})
}

func TestDispatchSeesWhatChangedSinceTheFirstLayers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*World)
		verdict   string
	}{
		"token revoked":         {func(w *World) { w.As(Admin).CLI("", "principal", "revoke", Agent) }, "NOT_GRANTED"},
		"demoted":               {func(w *World) { w.As(Admin).CLI("", "component", "demote", "demo") }, "NOT_GRANTED"},
		"opt-in needs approval": {func(w *World) { w.SetPolicy(Required, "") }, "NEEDS_APPROVAL"},
		"harmless new policy":   {func(w *World) { w.SetPolicy(Standing()+"# a comment\n", "") }, "VERIFIED"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			duringPreview(w, func() { c.meanwhile(w) })
			w.As(Agent).Send(Commit("fix", "a", "a")).Is(c.verdict)
			if changed := w.Branches() != "main"; changed != (c.verdict == "VERIFIED") {
				t.Errorf("the branches are %s", w.Branches())
			}
		})
	}
}

func TestNoSecretReachesTheLogOrAnAnswer(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	w.Push("main", "ci.env", "TOKEN="+secret+"\n")
	withReason := Commit("fix", "ci.env", "clean\n")
	withReason.Reason = "remove " + secret
	var seen strings.Builder
	for _, answer := range []Answer{
		w.As(Agent).Send(Call("git_read_file", `{"path": "ci.env"}`)).Is("OK"),
		w.As(Agent).Send(Call("git_grep", `{"pattern": "`+secret+`"}`)).Is("OK"),
		w.As(Agent).Send(Call("git_grep", `{"`+secret+`": 1}`)).Is("INVALID_ARGUMENTS"),
		w.As(Agent).Send(Call(secret, w.Token(Agent))).Is("UNKNOWN_TOOL"),
		w.As(Agent).Send(Commit("fix", "b", secret)).Is("INVALID_ARGUMENTS"),
		w.As(Agent).Send(withReason).Is("VERIFIED"),
	} {
		seen.WriteString(answer.String())
		if answer.GetActionId() != "" {
			seen.WriteString(w.As(Auditor).Action(answer.GetActionId()).String())
		}
	}
	_, exported := w.As(Auditor).CLI("", "audit", "export")
	if all := seen.String() + exported; strings.Contains(all, secret) || strings.Contains(all, w.Token(Agent)) || !strings.Contains(exported, "[REDACTED]") {
		t.Errorf("a secret is in:\n%s", all)
	}
}
