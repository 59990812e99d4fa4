// Package plan is the life of a plan: which step is next, and how it ends. A
// plan is an entry in the ledger. The pipeline judges and runs its steps.
package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

const (
	// MostSteps bounds a plan, which is written anew at each move.
	MostSteps = 100
	// lease is how long after a plan's last move other replicas start to look after it.
	lease = 2 * time.Second
	// longestKept bounds each text of a step's result.
	longestKept = 1 << 10
)

// Steps pairs each step with the next entry of the contract that names it.
func Steps(request *gatev1.SubmitPlanRequest) (steps []*gatev1.PlanStep, _ error) {
	entries := request.GetIntent().GetSteps()
	if count := len(request.GetSteps()); count == 0 || count > MostSteps || len(entries) > MostSteps {
		return nil, fmt.Errorf("steps: a plan and its contract have from 1 to %d", MostSteps)
	}
	for i, step := range request.GetSteps() {
		at := slices.IndexFunc(entries, func(e *gatev1.IntentStep) bool {
			return e.GetComponent() == step.GetComponent() && e.GetTool() == step.GetTool()
		})
		if at < 0 {
			return nil, fmt.Errorf("step %d: the contract doesn't name %s on %s; intent.steps needs an entry for each step, in their order",
				i+1, audit.Name(step.GetTool()), audit.Name(step.GetComponent()))
		}
		steps, entries = append(steps, &gatev1.PlanStep{Named: entries[at], ArgsJson: step.GetArgsJson()}), entries[at+1:]
	}
	return steps, nil
}

// Proposal is what a step asks for. It carries only its own entry of the contract.
func Proposal(plan *gatev1.Action, step *gatev1.PlanStep) *gatev1.ProposeRequest {
	intent := proto.CloneOf(plan.GetIntent())
	intent.Steps = []*gatev1.IntentStep{step.GetNamed()}
	return &gatev1.ProposeRequest{
		Component: step.GetNamed().GetComponent(), Tool: step.GetNamed().GetTool(), ArgsJson: step.GetArgsJson(),
		Reason: intent.GetGoal(), Intent: intent, RunWhenApproved: true,
	}
}

func succeeded(result *gatev1.StepResult) bool {
	return result.GetOutcome() == gatev1.Outcome_OUTCOME_OK || result.GetOutcome() == gatev1.Outcome_OUTCOME_VERIFIED
}

func open(result *gatev1.StepResult) bool {
	return result == nil || ledger.Pending(result.GetOutcome())
}

// halted returns the first step that hasn't succeeded, or -1.
func halted(plan *gatev1.Action) int {
	return slices.IndexFunc(plan.GetPlan().GetSteps(), func(step *gatev1.PlanStep) bool { return !succeeded(step.GetRun()) })
}

// Place is where a plan stands.
type Place struct {
	Step *gatev1.PlanStep
	// Number counts from 1.
	Number int
	// Undoing means that the step is being taken back.
	Undoing bool
}

// Result is what is known so far, or nil.
func (p Place) Result() *gatev1.StepResult {
	if p.Undoing {
		return p.Step.GetUndo()
	}
	return p.Step.GetRun()
}

// Next returns what a plan has to do, if anything.
func Next(plan *gatev1.Action) (Place, bool) {
	steps, at := plan.GetPlan().GetSteps(), halted(plan)
	if at >= 0 && open(steps[at].GetRun()) {
		return Place{steps[at], at + 1, false}, true
	}
	undoWanted := plan.GetPlan().GetUndoAsked() || at >= 0 && plan.GetIntent().GetUndoOnHalt() && plan.GetPlan().GetInterruptedBy() == ""
	if at < 0 {
		at = len(steps)
	} else if steps[at].GetRun().GetUndoable() { // it was made, and didn't take hold
		at++
	}
	for i, step := range slices.Backward(steps[:at]) {
		// An undo that fails ends it: the step that stays may rest on the earlier ones.
		if step.GetRun().GetEffect() == gatev1.Effect_EFFECT_TRUE && !succeeded(step.GetUndo()) {
			return Place{step, i + 1, true}, open(step.GetUndo()) && (undoWanted || step.GetUndo() != nil)
		}
	}
	return Place{}, false
}

// Note returns a copy of a plan, with an answer as the result of what it had to do.
func Note(plan *gatev1.Action, answer *gatev1.ProposeResponse) *gatev1.Action {
	plan = proto.CloneOf(plan)
	result := &gatev1.StepResult{
		Outcome: answer.GetOutcome(), Code: answer.GetCode(), Message: kept(answer.GetMessage()), ActionId: answer.GetActionId(),
		Summary: kept(answer.GetPreview().GetSummary()), Effect: answer.GetReceipt().GetEffect(), Undoable: answer.GetReceipt().GetUndo() != nil,
	}
	if text := answer.GetReceipt().GetResultJson(); len(text) <= longestKept {
		result.ResultJson = text
	}
	if place, _ := Next(plan); place.Undoing {
		place.Step.Undo = result
	} else {
		place.Step.Run, place.Step.ArgsJson = result, "" // its action has them now
	}
	Describe(plan)
	return plan
}

func kept(text string) string { return strings.ToValidUTF8(text[:min(len(text), longestKept)], "") }

// Describe says how a plan stands that has not ended, and renews its lease.
func Describe(plan *gatev1.Action) {
	plan.Outcome, plan.Deadline = gatev1.Outcome_OUTCOME_IN_PROGRESS, timestamppb.New(time.Now().Add(lease))
	switch place, more := Next(plan); {
	case !more:
		plan.Message = "ending"
	case place.Undoing:
		plan.Message = fmt.Sprintf("taking step %d back", place.Number)
	case place.Result().GetOutcome() == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL:
		plan.Outcome, plan.Message = place.Result().GetOutcome(), fmt.Sprintf("step %d waits for the approval of action %s", place.Number, place.Result().GetActionId())
	default:
		plan.Message = fmt.Sprintf("at step %d of %d", place.Number, len(plan.GetPlan().GetSteps()))
	}
}

// Report is a plan as an answer gives it, or nil for any other action.
func Report(action *gatev1.Action) *gatev1.Plan {
	report := proto.CloneOf(action.GetPlan())
	if report == nil {
		return nil
	}
	report.Progress = action.GetVersion()
	for _, step := range report.GetSteps() {
		step.ArgsJson = ""
	}
	return report
}

// Withhold takes out of a report whatever may quote a managed system.
func Withhold(report *gatev1.Plan) {
	for _, step := range report.GetSteps() {
		for _, result := range []*gatev1.StepResult{step.GetRun(), step.GetUndo()} {
			if result != nil {
				result.Message, result.Summary, result.ResultJson = "", "", ""
			}
		}
	}
}
