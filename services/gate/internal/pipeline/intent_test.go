package pipeline_test

import (
	"testing"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestIrreversibleChangeNeedsTheOptInAnIntentAndAPerson(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Push("only", "work.txt", "exists nowhere else\n")
	deletion := func(steps ...*gatev1.IntentStep) *gatev1.ProposeRequest {
		request := Call("git_delete_branch", `{"branch": "only"}`)
		if steps != nil {
			request.Intent = &gatev1.Intent{Goal: "tidy up", Steps: steps}
		}
		return request
	}
	named := &gatev1.IntentStep{Component: "demo", Tool: "git_delete_branch", Irreversible: true}
	w.As(Agent).Send(deletion(named)).Is("IRREVERSIBLE", "irreversible: true")

	w.SetPolicy(Standing("git_delete_branch: {approval: required", "git_delete_branch: {approval: required, irreversible: true"), "")
	w.As(Agent).Send(deletion()).Is("IRREVERSIBLE", "intent")
	w.As(Agent).Send(deletion(&gatev1.IntentStep{Component: "demo", Tool: "git_delete_branch"})).Is("IRREVERSIBLE", "intent")
	w.As(Agent).Send(deletion(&gatev1.IntentStep{Component: "demo", Tool: "git_commit", Irreversible: true})).Is("INVALID_ARGUMENTS", "intent.steps")
	waiting := w.As(Agent).Send(deletion(named)).Is("NEEDS_APPROVAL", "irreversible")
	w.Contains(w.As(Approver).Do("approvals", "show", waiting.GetActionId()), "can't be taken back", "tidy up")
	w.WantApplies(0)

	w.Must(w.As(Approver).Approve(waiting))
	w.Contains(w.As(Agent).Do("call", "demo", "git_delete_branch", `{"branch": "only"}`, "--irreversible"), "VERIFIED")
	w.As(Agent).Undo(waiting).Is("NO_UNDO")
}
