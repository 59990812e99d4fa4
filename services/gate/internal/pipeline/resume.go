package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/approval"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const longestWait = time.Hour

var errOverdue = refusal.New(gatev1.Code_CODE_APPROVAL_EXPIRED, "the action has expired")

// Resume continues one of the caller's own actions, and waits as long as asked for it to end.
func (k *Kernel) Resume(ctx context.Context, who identity.Principal, request *gatev1.ResumeRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_Resume_FullMethodName, who, func(ctx context.Context) (_ *gatev1.ProposeResponse, about subject) {
		waiting, cancel := k.patience(ctx, request.GetWait())
		defer cancel()
		for {
			action, err := k.find(ctx, request.GetActionId(), who.Proposed)
			if err = cmp.Or(knowsAllOf(request), err); err != nil {
				return k.refuseAtLedger(ctx, who, err), about
			}
			if !about.waited {
				about = follow(ctx, action)
			}
			var answer *gatev1.ProposeResponse
			switch {
			case action.GetPlan() != nil || action.GetPlanId() != "":
				k.Tend(ctx, proto.CloneOf(action)) // a step runs only with its plan
				answer = answerFor(action)
			case k.canMove(action):
				answer = k.advance(ctx, who, action, nil)
			default:
				answer = k.tell(action) // spares the system a preview for each time that an agent asks
			}
			unfinished := ledger.Pending(answer.GetOutcome())
			if about.waited = about.waited || unfinished; !unfinished || !k.parts.Store.AwaitMove(waiting, action) {
				return answer, about
			}
		}
	})
}

// patience returns a context that ends when a caller has waited as long as it asked to, or can.
func (k *Kernel) patience(ctx context.Context, wait *durationpb.Duration) (context.Context, func()) {
	waiting, cancel := context.WithTimeout(ctx, timeLeft(ctx, min(wait.AsDuration(), longestWait)))
	stop := context.AfterFunc(k.closing, cancel)
	return waiting, func() { stop(); cancel() }
}

// canMove reports whether another pass would run or end a waiting action.
func (k *Kernel) canMove(action *gatev1.Action) bool {
	return action.GetState() == ledger.Approved || ledger.Overdue(action) || k.stopped(action) != nil
}

// find answers alike for an action that doesn't exist and one that isn't the caller's to use.
func (k *Kernel) find(ctx context.Context, id string, allowed func(*gatev1.Action) bool) (*gatev1.Action, error) {
	unknown := refusal.New(gatev1.Code_CODE_UNKNOWN_ACTION, "you have no action %q", audit.Name(id))
	switch action, err := k.parts.Store.Action(ctx, audit.Name(id)); {
	case errors.Is(err, store.ErrNotFound):
		return nil, unknown
	case err != nil:
		return nil, cannotTell(err)
	case !allowed(action):
		return nil, unknown.Because(errors.New("the action is another principal's"))
	default:
		return action, nil
	}
}

func cannotTell(cause error) error {
	return refusal.New(gatev1.Code_CODE_AUDIT_UNAVAILABLE, "the gate can't use its store, so it changed nothing now and can't tell how the action stands; ask again later").Because(cause)
}

func (k *Kernel) refuseAtLedger(ctx context.Context, who identity.Principal, err error) *gatev1.ProposeResponse {
	p := k.newProposal(ctx, origin{who: who})
	p.layer = "ledger"
	return k.refuse(ctx, p, err)
}

// advance runs a waiting action's stored request through every layer again.
// Many may try at once; the ledger lets one of them move it, and the rest
// answer with what that one did.
func (k *Kernel) advance(ctx context.Context, who identity.Principal, action, itsPlan *gatev1.Action) *gatev1.ProposeResponse {
	for ledger.Waiting(action) {
		o := continuing(who, action)
		o.plan = itsPlan
		p, err := k.newProposal(ctx, o), error(errOverdue)
		if !ledger.Overdue(action) {
			p, err = k.judge(ctx, o)
		}
		if err == nil {
			return p.answer
		}
		if itsPlan != nil && errors.Is(err, store.ErrConflict) {
			break // its driver looks again
		}
		if refused := refusal.Of(err); !refused.Passing() {
			ending := p.ending(refused)
			if err = k.parts.Store.Commit(ending); err == nil {
				answer := k.tell(ending.Action)
				answer.Layer = p.layer
				return answer
			}
		}
		latest, readErr := k.parts.Store.Action(ctx, action.GetId())
		if readErr != nil {
			return k.refuse(ctx, p, cannotTell(readErr))
		}
		if p.row.Effect == tool.Read && p.action.GetVersion() > action.GetVersion() { // it spent the approval, and then the read failed
			return k.refuse(ctx, p, err)
		}
		if latest.GetVersion() == action.GetVersion() {
			answer := k.refuse(ctx, p, err)
			answer.ActionId, answer.Message = action.GetId(), answer.GetMessage()+"; the action still waits, and can be resumed"
			return answer
		}
		action = latest
	}
	return k.tell(action)
}

func continuing(who identity.Principal, action *gatev1.Action) origin {
	return origin{
		who: who, stored: action, undoOf: action.GetUndoOf(), boundTo: action.GetPreview().GetStateDigest(), withheld: action.GetWithheld(),
		request: &gatev1.ProposeRequest{
			Component: action.GetComponent(), Tool: action.GetTool(), ArgsJson: action.GetArgsJson(), Reason: action.GetReason(), Intent: action.GetIntent(),
		},
	}
}

// ending makes a refusal final, so that an approval can't be kept for a better moment.
func (p *proposal) ending(refused *refusal.Error) store.Change {
	action := proto.CloneOf(p.stored)
	switch refused.Code {
	case gatev1.Code_CODE_APPROVAL_EXPIRED:
		return approval.Expire(action)
	case gatev1.Code_CODE_STOPPED:
		return halt.Void(action)
	}
	action.Findings, action.Withheld, action.PolicyRevision = p.findings, action.GetWithheld() || p.withheld, p.bundle.Revision
	change := ledger.End(action, refused.Code, refused.Message)
	change.Record = p.record("refusal", audit.Short(action.GetOutcome()), refused)
	return change
}

func (k *Kernel) stopped(action *gatev1.Action) error {
	return k.parts.Brake.Check(k.parts.Store.Control(), halt.CallOf(action))
}

// tell gives the proposer an action as it stands.
func (k *Kernel) tell(action *gatev1.Action) *gatev1.ProposeResponse {
	answer := answerFor(action)
	switch action.GetCode() {
	case gatev1.Code_CODE_APPROVAL_VOID:
		if err := k.stopped(action); err != nil {
			answer.Code, answer.Layer, answer.Message = refusal.Of(err).Code, "stop", err.Error()+"; this request and its approvals are void"
		}
	case gatev1.Code_CODE_APPROVAL_REJECTED:
		// The reason has been heard. If this fails, it is only heard once more.
		_ = k.parts.Store.Commit(store.Change{Action: action, KeysOnly: true, Release: []string{ledger.WaitingKey(action)}})
	}
	return answer
}
