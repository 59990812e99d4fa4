package pipeline

import (
	"context"
	"errors"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/plan"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// leftToWriters is how long a replica whose floor is up leaves a plan to others, before it halts it.
const leftToWriters = time.Minute

// drive moves a plan until it ends or has to wait. Any number of replicas may do
// so at once: each move is written on the version that it was decided on.
func (k *Kernel) drive(ctx context.Context, id string) {
	action, _ := k.parts.Store.Action(ctx, id) // the sweep comes back to whatever fails here
	for action.GetState() == ledger.Stepping && k.closing.Err() == nil {
		action = k.movePlan(ctx, action)
	}
}

// movePlan returns the plan as it then stands, or nil if there is no more to do at once.
func (k *Kernel) movePlan(ctx context.Context, action *gatev1.Action) *gatev1.Action {
	place, more := plan.Next(action)
	if !more {
		_ = k.parts.Store.Commit(plan.End(action))
		return nil
	}
	var answer *gatev1.ProposeResponse
	if id := place.Result().GetActionId(); id == "" {
		answer = k.beginStep(ctx, action, place)
	} else if step, err := k.parts.Store.Action(ctx, id); err == nil {
		answer = k.continueStep(ctx, action, step)
	}
	// A step's dispatch has moved the plan, and so may another replica.
	if latest := k.movedSince(ctx, action); latest != nil || answer == nil || ledger.Pending(answer.GetOutcome()) {
		return latest
	}
	noted := plan.Note(action, answer)
	if k.parts.Store.Commit(store.Change{Action: noted}) != nil {
		return k.movedSince(ctx, action)
	}
	return noted
}

// movedSince returns a later version of an action, if the store gives one.
func (k *Kernel) movedSince(ctx context.Context, action *gatev1.Action) *gatev1.Action {
	if latest, err := k.parts.Store.Action(ctx, action.GetId()); err == nil && latest.GetVersion() != action.GetVersion() {
		return latest
	}
	return nil
}

// cutShort returns who a plan acts as, and why it may begin no further change, if so.
func (k *Kernel) cutShort(action *gatev1.Action, undoing bool) (identity.Principal, *refusal.Error) {
	who, live := identity.Current(k.parts.Store.Control(), action.GetPrincipal(), action.GetTokenId())
	if !live {
		who = identity.Principal{Name: action.GetPrincipal(), TokenID: action.GetTokenId(), Session: &adminv1.Session{OpenedBy: action.GetOriginator()}}
	}
	switch by := action.GetPlan().GetInterruptedBy(); {
	case by != "" && !undoing:
		return who, refusal.New(gatev1.Code_CODE_INTERRUPTED, "%s interrupted the plan before this step ran", by)
	case !live:
		return who, refusal.New(gatev1.Code_CODE_NOT_GRANTED, "the token or session that the plan was submitted with has ended")
	}
	return who, nil
}

// beginStep proposes a step, or its undo. It returns nil where it has nothing to tell.
func (k *Kernel) beginStep(ctx context.Context, action *gatev1.Action, place plan.Place) *gatev1.ProposeResponse {
	who, cut := k.cutShort(action, place.Undoing)
	o := origin{who: who, request: plan.Proposal(action, place.Step)}
	var err error
	if place.Undoing {
		var done *gatev1.Action
		if done, err = k.parts.Store.Action(ctx, place.Step.GetRun().GetActionId()); err != nil {
			return nil
		}
		if o, err = undoing(who, done); err == nil {
			o.request.Reason = action.GetIntent().GetGoal() // so that rules which ask for one see the step's
		}
	}
	if o.plan = action; cut != nil {
		err = cut
	} else if k.parts.Floor.Up() && !k.parts.Store.Control().Panic.GetLocked() && time.Since(action.GetDeadline().AsTime()) < leftToWriters {
		return nil
	}
	return k.observedStep(ctx, who, action, o.request, func(ctx context.Context) *gatev1.ProposeResponse {
		p := k.newProposal(ctx, o)
		if p.layer = "ledger"; err == nil {
			p, err = k.judge(ctx, o)
		}
		switch {
		case err == nil:
			return p.answer
		case errors.Is(err, store.ErrConflict): // someone else has moved the plan
			return answerFor(action)
		default:
			return k.refuse(ctx, p, err)
		}
	})
}

// continueStep returns how a step's action stands, after moving it if it can be moved.
func (k *Kernel) continueStep(ctx context.Context, action, step *gatev1.Action) *gatev1.ProposeResponse {
	if !ledger.Waiting(step) {
		return k.tell(step)
	}
	who, cut := k.cutShort(action, false)
	if cut != nil {
		change := ledger.End(step, cut.Code, cut.Message)
		if change.Record = ledger.Record("void", ledger.Settler, step, nil); k.parts.Store.Commit(change) != nil {
			return nil
		}
		return answerFor(step)
	}
	if !k.canMove(step) {
		return nil
	}
	answer := k.observedStep(ctx, who, action, continuing(who, step).request, func(ctx context.Context) *gatev1.ProposeResponse {
		return k.advance(ctx, who, step, action)
	})
	if latest, err := k.parts.Store.Action(ctx, step.GetId()); err != nil || ledger.Waiting(latest) {
		return nil // a passing refusal leaves it waiting
	}
	return answer
}

func (k *Kernel) observedStep(ctx context.Context, who identity.Principal, action *gatev1.Action, request *gatev1.ProposeRequest, run func(context.Context) *gatev1.ProposeResponse) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_ResumePlan_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		follow(ctx, action)
		return run(ctx), subject{component: request.GetComponent(), tool: request.GetTool(), unseen: true}
	})
}
