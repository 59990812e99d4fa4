package pipeline

import (
	"cmp"
	"context"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// Undo proposes, in the caller's name, what an action's receipt says would take
// it back. Having made or approved the change gives no authority for that.
func (k *Kernel) Undo(ctx context.Context, who identity.Principal, request *gatev1.UndoRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_Undo_FullMethodName, who, func(ctx context.Context) (_ *gatev1.ProposeResponse, about subject) {
		done, err := k.find(ctx, request.GetActionId(), func(action *gatev1.Action) bool { return k.View(who, action) != nil })
		if err = cmp.Or(knowsAllOf(request), err); err != nil {
			return k.refuseAtLedger(ctx, who, err), about
		}
		about = follow(ctx, done)
		o, err := undoing(who, done)
		if err != nil {
			return k.refuseAtLedger(ctx, who, err), about
		}
		proposal := o.request
		about.tool = proposal.GetTool()
		proposal.IdempotencyKey, proposal.Reason = request.GetIdempotencyKey(), request.GetReason()
		proposal.DryRun, proposal.RunWhenApproved = request.GetDryRun(), request.GetRunWhenApproved()
		if request.GetIrreversible() {
			step := &gatev1.IntentStep{Component: done.GetComponent(), Tool: proposal.GetTool(), Irreversible: true}
			proposal.Intent = &gatev1.Intent{Goal: "undo action " + done.GetId(), Steps: []*gatev1.IntentStep{step}}
		}
		return k.propose(ctx, o), about
	})
}

func undoing(who identity.Principal, done *gatev1.Action) (origin, error) {
	undo := done.GetReceipt().GetUndo()
	if undo.GetStateDigest() == "" {
		return origin{who: who}, refusal.New(gatev1.Code_CODE_NO_UNDO,
			"action %s is %s, with no undo; only a change that was read back as made has one, and only if its preview said so", done.GetId(), audit.Short(done.GetOutcome()))
	}
	request := &gatev1.ProposeRequest{Component: done.GetComponent(), Tool: undo.GetTool(), ArgsJson: undo.GetArgsJson()}
	return origin{who: who, request: request, undoOf: done.GetId(), boundTo: undo.GetStateDigest(), withheld: done.GetWithheld()}, nil
}
