package show

import (
	"cmp"
	"fmt"
	"strings"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Answer prints the gate's answer to a proposal.
func (p Printer) Answer(answer *gatev1.ProposeResponse) {
	p.outcome(answer.GetOutcome(), answer.GetCode(), answer.GetMessage())
	p.Field("Action", answer.GetActionId())
	p.preview(answer.GetPreview())
	p.Field("Mismatch", answer.GetReceipt().GetMismatch())
	p.result(answer.GetResultJson())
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
	fmt.Fprintln(p.Out, p.paint(bold+";"+c, strings.TrimSpace(audit.Short(outcome)+" "+audit.Short(code))))
	p.Field("Message", message)
}

func (p Printer) preview(preview *adapterv1.Preview) {
	if preview == nil {
		return
	}
	p.Field("Change", preview.GetSummary())
	p.field("Classes", classNames(preview), dim, yellow)
	p.Field("Facts", inline(preview.GetFactsJson()))
	if preview.GetIrreversible() {
		p.field("Warning", "this can't be taken back", red, red)
	}
	p.block(preview.GetDiff(), diffColour)
	if preview.GetDiffTruncated() {
		p.field("Warning", "the diff is too long to show whole: the change does MORE than is shown above", red, red)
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

// Action prints all that is known of an action.
func (p Printer) Action(action *gatev1.Action) {
	p.outcome(action.GetOutcome(), action.GetCode(), action.GetMessage())
	p.Field("Action", action.GetId())
	p.Field("Proposer", action.GetPrincipal())
	p.Field("Call", action.GetTool()+" on "+action.GetComponent())
	if action.GetReason() != "" {
		p.Field("Reason", fmt.Sprintf("in the proposer's own words, unchecked: %q", action.GetReason()))
	}
	p.Field("Arguments", shortArguments(action.GetArgsJson()))
	for _, target := range action.GetPreview().GetTargets() {
		p.Field("Target", fmt.Sprintf("%s %q in %q", target.GetKind(), target.GetName(), target.GetNamespace()))
	}
	for _, finding := range action.GetFindings() {
		label := "Rule"
		if finding.GetShadow() {
			label = "Shadow rule"
		}
		p.Field(label, strings.TrimSuffix(finding.GetId()+": "+finding.GetMessage(), ": "))
	}
	p.preview(action.GetPreview())
	for _, step := range action.GetHistory() {
		p.Field("State", Time(step.GetTime())+"  "+audit.Short(step.GetState()))
	}
	if receipt := action.GetReceipt(); receipt != nil {
		p.Field("Effect", strings.ToLower(audit.Short(receipt.GetEffect())))
		p.Field("Result", inline(receipt.GetResultJson()))
		p.Field("Mismatch", receipt.GetMismatch())
	}
	p.Field("Policy", action.GetPolicyRevision())
	p.Field("Trace", action.GetTraceId())
}

// shortArguments shows every single value whole, such as a commit's message.
// Long lists are left to the diff, which shows what they do.
func shortArguments(args string) string {
	const longestList = 300
	var pairs []string
	for _, m := range members([]byte(args)) {
		value := string(m.value)
		if m.value.Kind() == '[' && len(value) > longestList {
			value = fmt.Sprintf("(%d bytes: see the diff, or -o json)", len(value))
		}
		pairs = append(pairs, m.name+"="+value)
	}
	return strings.Join(pairs, " ")
}

// Actions prints a list of actions.
func (p Printer) Actions(what string, actions []*gatev1.Action) {
	var rows [][]string
	for _, a := range actions {
		state := audit.Short(a.GetState())
		if a.GetDeadline() == nil {
			state = cmp.Or(audit.Short(a.GetCode()), audit.Short(a.GetOutcome()))
		}
		rows = append(rows, []string{a.GetId(), Time(a.GetHistory()[0].GetTime()), a.GetPrincipal(), a.GetComponent(), a.GetTool(), state, a.GetPreview().GetSummary()})
	}
	p.Table(what, []string{"ID", "REQUESTED", "PROPOSER", "COMPONENT", "TOOL", "STATE", "CHANGE"}, rows)
}
