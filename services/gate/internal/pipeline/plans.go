package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/plan"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// SubmitPlan checks every step, stores the plan and starts it.
func (k *Kernel) SubmitPlan(ctx context.Context, who identity.Principal, request *gatev1.SubmitPlanRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_SubmitPlan_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		action, answer := k.acceptPlan(ctx, who, request)
		if answer != nil {
			return answer, subject{}
		}
		return k.awaitPlan(ctx, who, action, request.GetWait(), 0)
	})
}

// acceptPlan returns the stored plan, new or repeated, or else the answer that says why there is none.
func (k *Kernel) acceptPlan(ctx context.Context, who identity.Principal, request *gatev1.SubmitPlanRequest) (*gatev1.Action, *gatev1.ProposeResponse) {
	p := k.newProposal(ctx, origin{who: who, request: &gatev1.ProposeRequest{IdempotencyKey: request.GetIdempotencyKey()}})
	p.layer = "arguments"
	action, err := k.newPlan(p, request)
	if err != nil {
		return nil, k.refuse(ctx, p, err)
	}
	keys := p.keys()
	p.layer = "rate"
	if err = k.meter.Call(who.Name, p.budget, len(request.GetSteps())); err == nil {
		p, err = k.checkSteps(ctx, who, action)
	}
	switch {
	case err == nil && request.GetDryRun():
		k.parts.Store.Append(p.record("dry_run", "OK", nil)).Wait(ctx)
		return nil, &gatev1.ProposeResponse{Outcome: gatev1.Outcome_OUTCOME_OK, Message: "dry run: every step passes the checks that come before a preview"}
	case err == nil:
		err = k.parts.Store.Commit(store.Change{Action: action, Record: submitRecord(action), Bind: keys})
		if errors.Is(err, store.ErrUnavailable) { // if only the store's answer was lost, a sweep will run the plan
			return nil, &gatev1.ProposeResponse{
				Outcome: gatev1.Outcome_OUTCOME_UNVERIFIED, Code: gatev1.Code_CODE_AUDIT_UNAVAILABLE, ActionId: action.GetId(),
				Message: "the store failed as it took the plan, which may yet run; before you submit it anew, resume it, or repeat it with the same key",
			}
		}
	}
	if err != nil && keys != nil && !request.GetDryRun() { // as for a proposal, a repeat is never told that nothing was done
		action, err = k.recallPlan(ctx, keys[0], action, err)
	}
	if err != nil {
		return nil, k.refuse(ctx, p, err)
	}
	return action, nil
}

func (k *Kernel) newPlan(p *proposal, request *gatev1.SubmitPlanRequest) (*gatev1.Action, error) {
	steps, err := plan.Steps(request)
	if err != nil {
		return nil, invalid("%v", err)
	}
	err, bytes := knowsAllOf(request), 0
	parts := []string{"plan", request.GetIntent().GetGoal(), strconv.FormatBool(request.GetIntent().GetUndoOnHalt())}
	for i, step := range request.GetSteps() {
		err, bytes = cmp.Or(err, knowsAllOf(step)), bytes+len(step.GetArgsJson())
		parts = append(parts, step.GetComponent(), step.GetTool(), step.GetArgsJson(), strconv.FormatBool(steps[i].GetNamed().GetIrreversible()))
	}
	switch limit := k.parts.Config.Limits.ArgumentBytes; {
	case err != nil:
		return nil, err
	case bytes > limit:
		return nil, invalid("steps: their arguments together are %d bytes, over the limit of %d", bytes, limit)
	case len(request.GetIdempotencyKey()) > maxKeyBytes:
		return nil, invalid("idempotency_key: over the limit of %d bytes", maxKeyBytes)
	}
	action := ledger.New(p.started)
	action.Principal, action.Originator, action.TokenId = p.who.Name, p.who.Originator(), p.who.TokenID
	action.Plan, action.Intent, action.Fingerprint = &gatev1.Plan{Steps: steps}, proto.CloneOf(request.GetIntent()), ledger.Hash(parts...)
	action.TraceId, action.SpanId, action.PolicyRevision = p.traceID, p.span.String(), p.bundle.Revision
	action.Intent.Steps = nil // each step keeps its own entry
	return action, nil
}

// checkSteps runs every step through the layers that need no preview, since a
// later step may build on an earlier one. It returns the last pass.
func (k *Kernel) checkSteps(ctx context.Context, who identity.Principal, action *gatev1.Action) (p *proposal, err error) {
	mutations := 0
	for i, step := range action.GetPlan().GetSteps() {
		p, err = k.judge(ctx, origin{who: who, request: plan.Proposal(action, step), plan: action, checkOnly: true})
		if err == nil && step.GetNamed().GetIrreversible() && p.row.Effect == tool.Mutate && !p.optIn.Irreversible {
			p.layer, err = "irreversible", p.notOptedInToIrreversible()
		}
		if err != nil {
			refused := *refusal.Of(err)
			refused.Message = fmt.Sprintf("step %d: %s; no step has run", i+1, refused.Message)
			return p, &refused
		}
		if step.ArgsJson = p.argsJSON; p.row.Effect == tool.Mutate {
			mutations++
		}
	}
	action.Intent.Goal = p.intent.GetGoal()
	ledger.Move(action, ledger.PolicyChecked)
	ledger.Move(action, ledger.Stepping)
	plan.Describe(action)
	return p, k.checkBudget(ctx, p, mutations)
}

func submitRecord(action *gatev1.Action) *audit.Record {
	var named []*gatev1.IntentStep
	var args []jsontext.Value
	for _, step := range action.GetPlan().GetSteps() {
		named, args = append(named, step.GetNamed()), append(args, rawJSON(step.GetArgsJson()))
	}
	record := ledger.Record("plan.submit", action.GetPrincipal(), action, audit.Fields{"token": action.GetTokenId(), "steps": named, "undo_on_halt": action.GetIntent().GetUndoOnHalt()})
	record.Outcome = audit.Allowed
	audit.Attach(record, audit.Fields{"goal": action.GetIntent().GetGoal(), "args": args})
	return record
}

func (k *Kernel) recallPlan(ctx context.Context, key string, repeat *gatev1.Action, refused error) (*gatev1.Action, error) {
	switch earlier, err := k.parts.Store.ActionByKey(ctx, key); {
	case errors.Is(err, store.ErrNotFound):
		return nil, refused
	case err != nil:
		return nil, cannotTell(err)
	case earlier.GetFingerprint() != repeat.GetFingerprint():
		return nil, keyReused(earlier)
	default:
		k.parts.Store.Append(ledger.Record("repeat", earlier.GetPrincipal(), earlier, nil)).Wait(ctx)
		return earlier, nil
	}
}

// ResumePlan continues a plan if it can go on, and waits as long as asked.
func (k *Kernel) ResumePlan(ctx context.Context, who identity.Principal, request *gatev1.ResumePlanRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_ResumePlan_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		action, err := k.findPlan(ctx, who, request.GetPlanId())
		if err = cmp.Or(knowsAllOf(request), err); err != nil {
			return k.refuseAtLedger(ctx, who, err), subject{}
		}
		return k.awaitPlan(ctx, who, action, request.GetWait(), request.GetPastProgress())
	})
}

// InterruptPlan lets a dispatched step finish, and begins no other.
func (k *Kernel) InterruptPlan(ctx context.Context, who identity.Principal, request *gatev1.InterruptPlanRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_InterruptPlan_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		action, err := k.findPlan(ctx, who, request.GetPlanId())
		if err = cmp.Or(knowsAllOf(request), err); err == nil {
			action, err = ledger.Amend(ctx, k.parts.Store, action.GetId(), func(latest *gatev1.Action) (store.Change, error) {
				return plan.Interrupt(latest, who, request.GetReason(), request.GetUndo())
			})
		}
		if err != nil {
			return k.refuseAtLedger(ctx, who, err), subject{}
		}
		return k.awaitPlan(ctx, who, action, request.GetWait(), 0)
	})
}

func (k *Kernel) findPlan(ctx context.Context, who identity.Principal, id string) (*gatev1.Action, error) {
	return k.find(ctx, id, func(action *gatev1.Action) bool {
		return action.GetPlan() != nil && (who.Answers(action) || k.parts.Policy.Bundle().HasRight(who, policy.RightStop))
	})
}

// awaitPlan answers once the plan has ended, its progress is past a given one, or the wait is over.
func (k *Kernel) awaitPlan(ctx context.Context, who identity.Principal, action *gatev1.Action, wait *durationpb.Duration, past uint32) (*gatev1.ProposeResponse, subject) {
	about := follow(ctx, action)
	about.waited = wait != nil
	waiting, cancel := k.patience(ctx, wait)
	defer cancel()
	k.Tend(ctx, action)
	for action.GetState() == ledger.Stepping && (past == 0 || action.GetVersion() <= past) && k.parts.Store.AwaitMove(waiting, action) {
		latest, err := k.parts.Store.Action(ctx, action.GetId())
		if err != nil {
			break // what is known is still true of a moment ago
		}
		action = latest
	}
	answer := answerFor(action)
	if k.View(who, action) == nil { // the stop right reads nothing
		plan.Withhold(answer.GetPlan())
	}
	return answer, about
}
