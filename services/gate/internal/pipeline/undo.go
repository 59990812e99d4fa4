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
		undo := done.GetReceipt().GetUndo()
		if undo.GetStateDigest() == "" {
			return k.refuseAtLedger(ctx, who, refusal.New(gatev1.Code_CODE_NO_UNDO,
				"action %s is %s, with no undo; only a verified change has one, and only if its preview said so", done.GetId(), audit.Short(done.GetOutcome()))), about
		}
		about.tool = undo.GetTool()
		proposal := &gatev1.ProposeRequest{
			Component: done.GetComponent(), Tool: undo.GetTool(), ArgsJson: undo.GetArgsJson(),
			IdempotencyKey: request.GetIdempotencyKey(), Reason: request.GetReason(), DryRun: request.GetDryRun(), RunWhenApproved: request.GetRunWhenApproved(),
		}
		if request.GetIrreversible() {
			step := &gatev1.IntentStep{Component: done.GetComponent(), Tool: undo.GetTool(), Irreversible: true}
			proposal.Intent = &gatev1.Intent{Goal: "undo action " + done.GetId(), Steps: []*gatev1.IntentStep{step}}
		}
		return k.propose(ctx, origin{who: who, request: proposal, undoOf: done.GetId(), boundTo: undo.GetStateDigest(), withheld: done.GetWithheld()}), about
	})
}
