package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// PlanProgress has a line for each result in a plan, in the order in which they came about.
func PlanProgress(plan *gatev1.Plan) (lines []string) {
	steps := plan.GetSteps()
	add := func(i int, what string, result *gatev1.StepResult) {
		if result != nil {
			lines = append(lines, Line(fmt.Sprintf("[%d/%d] %s%s: %s", i+1, len(steps), what, stepCall(steps[i]), verdict(result))))
		}
	}
	for i, step := range steps {
		add(i, "", step.GetRun())
	}
	for i, step := range slices.Backward(steps) {
		add(i, "undo of ", step.GetUndo())
	}
	return lines
}

func stepCall(step *gatev1.PlanStep) string {
	return step.GetNamed().GetTool() + " on " + step.GetNamed().GetComponent()
}

func verdict(result *gatev1.StepResult) string {
	text := strings.TrimSpace(audit.Short(result.GetOutcome()) + " " + audit.Short(result.GetCode()))
	if result.GetActionId() != "" {
		text += ", action " + result.GetActionId()
	}
	return cmp.Or(text, "not run")
}

func (p Printer) steps(plan *gatev1.Plan) {
	for i, step := range plan.GetSteps() {
		run := step.GetRun()
		p.field(fmt.Sprintf("Step %d", i+1), stepCall(step)+": "+verdict(run), bold, plain)
		p.Field("  Change", run.GetSummary())
		p.Field("  Result", inline(run.GetResultJson()))
		p.stepMessage(run)
		if undo := step.GetUndo(); undo != nil {
			p.Field("  Undo", verdict(undo))
			p.stepMessage(undo)
		}
	}
}

func (p Printer) stepMessage(result *gatev1.StepResult) {
	if result.GetOutcome() != gatev1.Outcome_OUTCOME_VERIFIED {
		p.Field("  Message", result.GetMessage())
	}
}
