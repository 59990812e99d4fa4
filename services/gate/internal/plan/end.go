package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// End ends a plan that has nothing more to do. One that halted takes the code of the step that halted it.
func End(plan *gatev1.Action) store.Change {
	steps, state := plan.GetPlan().GetSteps(), ledger.Finished
	var stand, undone []string
	for i, step := range steps {
		if number := strconv.Itoa(i + 1); succeeded(step.GetUndo()) {
			undone = append(undone, number)
		} else if effect := step.GetRun().GetEffect(); effect == gatev1.Effect_EFFECT_TRUE || effect == gatev1.Effect_EFFECT_UNKNOWN {
			stand = append(stand, number)
		}
	}
	plan.Outcome, plan.Message = gatev1.Outcome_OUTCOME_OK, "every step is done"
	if len(stand) > 0 {
		plan.Outcome = gatev1.Outcome_OUTCOME_VERIFIED
	}
	if at := halted(plan); at >= 0 || plan.GetPlan().GetUndoAsked() {
		where := "after its last step"
		if plan.Outcome, plan.Code = gatev1.Outcome_OUTCOME_HALTED, gatev1.Code_CODE_INTERRUPTED; at >= 0 {
			where, plan.Code = fmt.Sprintf("at step %d of %d", at+1, len(steps)), steps[at].GetRun().GetCode()
			if stand == nil && undone == nil { // only then is "nothing was changed" true of the plan too
				plan.Outcome = steps[at].GetRun().GetOutcome()
			}
		}
		plan.Message = fmt.Sprintf("halted %s; changes that stand or may stand: %s; taken back: %s", where, stepList(stand), stepList(undone))
		if plan.GetPlan().GetInterruptedBy() != "" {
			state = ledger.Abandoned
		}
	}
	ledger.Move(plan, state)
	var actions []string
	for _, step := range steps {
		actions = append(actions, step.GetRun().GetActionId(), step.GetUndo().GetActionId())
	}
	actions = slices.DeleteFunc(actions, func(id string) bool { return id == "" })
	return store.Change{Action: plan, Record: ledger.Record("plan.end", plan.GetPrincipal(), plan, audit.Fields{"state": audit.Short(state), "summary": plan.GetMessage(), "actions": actions})}
}

func stepList(numbers []string) string {
	if len(numbers) == 0 {
		return "none"
	}
	return "step " + strings.Join(numbers, ", ")
}

// Interrupt asks a plan to end at its next step boundary. A change with no action commits nothing.
func Interrupt(plan *gatev1.Action, by identity.Principal, reason string, undo bool) (store.Change, error) {
	switch {
	case undo && !plan.GetIntent().GetUndoOnHalt():
		return store.Change{}, refusal.New(gatev1.Code_CODE_INVALID_ARGUMENTS, "undo: the plan's contract has no undo_on_halt; interrupt it without, and undo its actions one by one")
	case undo && by.TokenID != plan.GetTokenId() && by.Name != plan.GetOriginator(): // the undo runs with that token's authority
		return store.Change{}, refusal.New(gatev1.Code_CODE_NOT_GRANTED, "only the token that submitted the plan, or its session's opener, can ask for the undo; interrupt it without")
	case plan.GetState() != ledger.Stepping || plan.GetPlan().GetInterruptedBy() != "" && (!undo || plan.GetPlan().GetUndoAsked()):
		return store.Change{}, nil
	}
	plan.Plan.InterruptedBy, plan.Plan.UndoAsked = by.Name, undo
	record := ledger.Record("plan.interrupt", by.Name, plan, audit.Fields{"token": by.TokenID, "undo": undo, "reason": audit.Words(reason)})
	record.Outcome = "OK"
	return store.Change{Action: plan, Record: record}, nil
}
