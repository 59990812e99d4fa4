package approval_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

func edit() *gatev1.ProposeRequest { return Commit("main", "README.md", "# Fixed\n") }

func required(t *testing.T) *World {
	t.Parallel()
	return New(t, Options{Policy: Required})
}

func TestApprovalRunsItsChangeOnceAndCannotBeReplayed(t *testing.T) {
	w := required(t)
	approved := w.Approved(edit())
	w.WantApplies(0)
	w.As(Agent).Resume(approved).Is("VERIFIED")
	w.Contains(w.Git("show", "main:README.md"), "# Fixed")
	w.Contains(w.Records(&adminv1.AuditFilter{Kind: "dispatch"})[0].GetDetailJson(), Approver, w.As(Agent).Action(approved.GetActionId()).GetDigest())

	w.Push("main", "README.md", "# Demo\n") // the very state that was approved
	w.As(Agent).Resume(approved).Is("VERIFIED")
	w.WantError(w.As(Approver).Approve(approved), codes.FailedPrecondition, "not waiting")
	if again := w.As(Agent).Send(edit()).Is("NEEDS_APPROVAL"); again.GetActionId() == approved.GetActionId() {
		t.Error("the spent action was offered again")
	}
	w.WantApplies(1)
}

func TestProposerContinuesByIdKeyOrIdenticalProposal(t *testing.T) {
	w := required(t)
	w.As(Agent).Resume(w.Approved(Commit("a", "a", "a"))).Is("VERIFIED")
	w.Approved(Keyed("k", Commit("b", "b", "b")))
	w.As(Agent).Send(Keyed("k", Commit("b", "b", "b"))).Is("VERIFIED")
	w.Approved(Keyed("first", Commit("c", "c", "c")))
	for range 2 {
		w.As(Agent).Send(Keyed("second", Commit("c", "c", "c"))).Is("VERIFIED")
	}
	w.WantApplies(3)
}

func TestApprovalCoversNoOtherCallAndNoOtherPrincipal(t *testing.T) {
	w := required(t)
	w.Git("branch", "old", "main")
	approved := w.Approved(Keyed("k", edit()))
	for _, other := range []*gatev1.ProposeRequest{
		Commit("main", "README.md", "# Other\n"), Commit("main", "OTHER.md", "# Fixed\n"), Commit("old", "README.md", "# Fixed\n"),
		Call("git_delete_branch", `{"branch": "old"}`),
	} {
		waiting := w.As(Agent).Send(other).Is("NEEDS_APPROVAL")
		w.As(Agent).Send(Keyed("k", other)).Is("KEY_REUSED")
		_, err := w.As(Approver).Admin.Approve(t.Context(), &adminv1.ApproveRequest{
			ActionId: waiting.GetActionId(), Digest: w.As(Approver).Action(approved.GetActionId()).GetDigest(),
		})
		w.WantError(err, codes.FailedPrecondition, "digest")
	}
	w.As(OtherAgent).Resume(approved).Is("UNKNOWN_ACTION")
	w.As(Approver).Resume(approved).Is("UNKNOWN_ACTION")
	w.As(OtherAgent).Send(Keyed("k", edit())).Is("NEEDS_APPROVAL")
	w.WantApplies(0)
	w.As(Agent).Resume(approved).Is("VERIFIED")
}

func TestApprovalEndsWhenItsGroundsDo(t *testing.T) {
	t.Parallel()
	policy := func(old, replacement string) func(*World) {
		return func(w *World) { w.SetPolicy(Edited(Required, old, replacement), "") }
	}
	for name, c := range map[string]struct {
		meanwhile func(*World)
		verdict   string
	}{
		"the target changed":       {func(w *World) { w.Push("main", "README.md", "# Theirs\n") }, "STATE_CHANGED"},
		"the grant was withdrawn":  {policy(`tools: ["git_*"]`, `tools: [git_log]`), "NOT_GRANTED"},
		"the opt-in was withdrawn": {policy("  git_commit: {approval: required}\n", ""), "NOT_OPTED_IN"},
		"the zone was closed":      {policy("[read, mutate]", "[read]"), "OUT_OF_SCOPE"},
		"a rule now denies it": {func(w *World) {
			w.SetPolicy(Required, "package interlock.rules.freeze\n"+`deny contains {"id": "frozen", "message": "no"} if input.tool != ""`)
		}, "POLICY"},
		"a stop came and went": {func(w *World) {
			w.As(Admin).Do("stop")
			w.As(Admin).Do("rearm", "--reason", "false alarm")
		}, "APPROVAL_VOID"},
		"the approver lost the right": {policy(`["user:approver", "user:second"]`, `["user:second"]`), "NEEDS_APPROVAL"},
		"the approver was revoked":    {func(w *World) { w.As(Admin).Do("principal", "revoke", Approver) }, "NEEDS_APPROVAL"},
		"the preview gained a class": {func(w *World) {
			w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
				out, err := w.Adapter.Real.Preview(ctx, in)
				out.Preview.Classes = append(out.Preview.Classes, toolsv1.ApprovalClass_APPROVAL_CLASS_SPEND_MONEY)
				return out, err
			}})
		}, "STATE_CHANGED"},
	} {
		t.Run(name, func(t *testing.T) {
			w := required(t)
			approved := w.Approved(edit())
			c.meanwhile(w)
			w.As(Agent).Resume(approved).Is(c.verdict)

			// It can't be kept for a better moment either.
			w.SetPolicy(Required, "package interlock.rules.none\n"+`deny contains {"id": "a", "message": "a"} if input.tool == ""`)
			w.Adapter.Hook(Hooks{})
			w.As(Agent).Resume(approved).Is(c.verdict)
			w.WantApplies(0)
		})
	}
}

func TestCommitElsewhereLeavesAnApprovalStanding(t *testing.T) {
	w := required(t)
	approved := w.Approved(edit())
	w.Push("main", "other.txt", "theirs\n")
	w.Push("side", "README.md", "# Side\n")
	w.As(Agent).Resume(approved).Is("VERIFIED")
	w.Contains(w.Git("show", "main:README.md", "main:other.txt"), "# Fixed", "theirs")
}

func TestApprovalAndRequestExpire(t *testing.T) {
	t.Parallel()
	t.Run("approval", func(t *testing.T) {
		t.Parallel()
		w := New(t, Options{Configure: func(c *config.Config) { c.Approvals.Life = time.Millisecond }})
		approved := w.Approved(edit())
		time.Sleep(2 * time.Millisecond)
		w.As(Agent).Resume(approved).Is("APPROVAL_EXPIRED", "ran out")
		w.WantApplies(0)
	})
	t.Run("request", func(t *testing.T) {
		t.Parallel()
		w := New(t, Options{Configure: func(c *config.Config) { c.Approvals.RequestLife = time.Millisecond }})
		waiting := w.As(Agent).Send(edit()).Is("NEEDS_APPROVAL")
		time.Sleep(2 * time.Millisecond)
		w.WantError(w.As(Approver).Approve(waiting), codes.FailedPrecondition, "action "+waiting.GetActionId())
		w.Eventually("it expires with nobody asking", func() bool { return w.As(Agent).Action(waiting.GetActionId()).GetState() == ledger.Expired })
		w.As(Agent).Resume(waiting).Is("APPROVAL_EXPIRED")
	})
}

func TestHundredConcurrentResumesChangeTheSystemOnce(t *testing.T) {
	w := required(t)
	replicas, approved := []*Replica{w.Replica, w.Start("full")}, w.Approved(edit())
	var resumes sync.WaitGroup
	for i := range 100 {
		resumes.Go(func() {
			agent := replicas[i%2].As(Agent)
			if answer := agent.Answer(agent.Wait(t.Context(), approved.ProposeResponse)); answer.Verdict() != "VERIFIED" {
				t.Errorf("got %v", answer.ProposeResponse)
			}
		})
	}
	resumes.Wait()
	w.WantApplies(1)
	if commits, dispatches := w.Git("rev-list", "--count", "main"), len(w.Records(&adminv1.AuditFilter{Kind: "dispatch"})); commits != "2" || dispatches != 1 {
		t.Errorf("main has %s commits after %d dispatches", commits, dispatches)
	}
}

func TestEveryClassAPreviewAddsOverridesStandingAuthority(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	if classes := len(toolsv1.ApprovalClass_name) - 1; classes != 12 {
		t.Fatalf("there are %d classes", classes)
	}
	for class := toolsv1.ApprovalClass(1); class <= 12; class++ {
		w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
			out, err := w.Adapter.Real.Preview(ctx, in)
			out.Preview.Classes = []toolsv1.ApprovalClass{class}
			return out, err
		}})
		w.As(Agent).Send(Commit("fix", "a", class.String())).Is("NEEDS_APPROVAL", "the class")
	}
	w.WantApplies(0)
}
