package show

import (
	"fmt"
	"strconv"
	"strings"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

func (p Printer) cost(receipt *gatev1.Receipt) {
	if receipt.GetCost() > 0 {
		p.Field("Cost", strconv.FormatInt(receipt.GetCost(), 10))
	}
}

// Answer prints the gate's answer to a proposal.
func (p Printer) Answer(answer *gatev1.ProposeResponse) {
	p.outcome(answer.GetOutcome(), answer.GetCode(), answer.GetMessage())
	p.Field("Action", answer.GetActionId())
	p.Field("Console", answer.GetConsoleUrl())
	p.preview(answer.GetPreview())
	p.steps(answer.GetPlan())
	p.Field("Mismatch", answer.GetReceipt().GetMismatch())
	p.cost(answer.GetReceipt())
	p.undo(answer.GetActionId(), answer.GetReceipt())
	p.result(answer.GetResultJson())
	if answer.GetSuspect() {
		p.field("Warning", "this holds text that reads like instructions to a model", red, red)
	}
	if answer.GetRedacted() {
		p.field("Note", "a secret was redacted", dim, yellow)
	}
	if answer.GetTruncated() {
		p.field("Note", "there is more; repeat the call with the cursor", dim, yellow)
	}
}

func (p Printer) outcome(outcome gatev1.Outcome, code gatev1.Code, message string) {
	c := red
	switch outcome {
	case gatev1.Outcome_OUTCOME_OK, gatev1.Outcome_OUTCOME_VERIFIED:
		c = green
	case gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, gatev1.Outcome_OUTCOME_IN_PROGRESS:
		c = yellow
	}
	p.headline(c, strings.TrimSpace(audit.Short(outcome)+" "+audit.Short(code)), message)
}

func (p Printer) headline(c colour, verdict, message string) {
	fmt.Fprintln(p.Out, p.paint(bold+";"+c, verdict))
	p.Field("Message", message)
}

func (p Printer) undo(id string, receipt *gatev1.Receipt) {
	if receipt.GetUndo() != nil {
		p.Field("Undo", "interlock actions undo "+id)
	}
}

func (p Printer) preview(preview *adapterv1.Preview) {
	if preview == nil {
		return
	}
	p.Field("Change", preview.GetSummary())
	p.field("Classes", classNames(preview), dim, yellow)
	p.facts(preview.GetFactsJson())
	p.block(preview.GetDiff(), diffColour)
	p.warnings(preview)
}

func (p Printer) warnIfCut(diffTruncated bool) {
	if diffTruncated {
		p.field("Warning", "the diff is too long to show whole: the change does MORE than is shown above", red, red)
	}
}

func (p Printer) warnings(preview *adapterv1.Preview) {
	p.warnIfCut(preview.GetDiffTruncated())
	if preview.GetIrreversible() {
		p.field("Warning", "this can't be taken back", red, red)
	}
}

func classNames(preview *adapterv1.Preview) string {
	var names []string
	for _, class := range preview.GetClasses() {
		names = append(names, tool.ClassName(class))
	}
	return strings.Join(names, ", ")
}

func diffColour(line string) colour {
	switch {
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	case strings.HasPrefix(line, "@@"):
		return cyan
	case strings.HasPrefix(line, " "):
		return plain
	default:
		return bold
	}
}
