package show

import (
	"cmp"
	"fmt"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

// Action prints all that is known of an action.
func (p Printer) Action(action *gatev1.Action) {
	if action.GetState() == gatev1.ActionState_ACTION_STATE_APPROVED {
		p.headline(green, "APPROVED", action.GetMessage())
	} else {
		p.outcome(action.GetOutcome(), action.GetCode(), action.GetMessage())
	}
	p.Field("Action", action.GetId())
	p.Field("Undoes", action.GetUndoOf())
	p.Field("Step of", action.GetPlanId())
	p.Field("Proposer", actor(action.GetPrincipal(), action.GetOriginator()))
	if action.GetPlan() == nil {
		p.Field("Call", action.GetTool()+" on "+action.GetComponent())
	}
	p.proposersWords("Reason", action.GetReason())
	if goal := action.GetIntent().GetGoal(); goal != action.GetReason() {
		p.proposersWords("Goal", goal)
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
	p.steps(action.GetPlan())
	for _, step := range action.GetHistory() {
		p.Field("State", Time(step.GetTime())+"  "+audit.Short(step.GetState()))
	}
	for _, given := range action.GetApprovals() {
		p.Field("Approval", Time(given.GetTime())+"  "+given.GetApprover())
	}
	p.terms(action)
	if receipt := action.GetReceipt(); receipt != nil {
		p.Field("Effect", strings.ToLower(audit.Short(receipt.GetEffect())))
		p.Field("Result", inline(receipt.GetResultJson()))
		p.Field("Mismatch", receipt.GetMismatch())
		p.cost(receipt)
		p.undo(action.GetId(), receipt)
	}
	p.Field("Policy", action.GetPolicyRevision())
	p.Field("Trace", action.GetTraceId())
}

func actor(principal, originator string) string {
	if originator == "" || originator == principal {
		return principal
	}
	return principal + " (session of " + originator + ")"
}

func (p Printer) proposersWords(label, words string) {
	if words != "" {
		p.Field(label, fmt.Sprintf("in the proposer's own words, unchecked: %q", words))
	}
}

// terms tells an approver what a yes would mean.
func (p Printer) terms(action *gatev1.Action) {
	p.Field("Digest", action.GetDigest())
	if !ledger.Waiting(action) {
		return
	}
	p.Field("Expires", Time(action.GetDeadline()))
	for _, term := range Terms(action) {
		p.field("Note", term, dim, yellow)
	}
}

// Terms lists what an approver wouldn't take for granted.
func Terms(action *gatev1.Action) (terms []string) {
	if action.GetRunWhenApproved() {
		terms = append(terms, "the gate runs this as soon as it is approved")
	}
	if action.GetIntent().GetUndoOnHalt() {
		terms = append(terms, "if its plan halts later, the gate takes this back without asking again")
	}
	switch preview := action.GetPreview(); {
	case ledger.Effect(action) == tool.Read:
	case !action.GetWithheld() && preview.GetAfterJson() == "":
		terms = append(terms, "the gate won't be able to read the result back")
	case !preview.GetUndoable() && !preview.GetIrreversible():
		terms = append(terms, "there will be no undo")
	}
	return terms
}

// Question asks for an approval. It says again what is at stake, since a long
// diff may have pushed that off the screen.
func (p Printer) Question(action *gatev1.Action) {
	preview := action.GetPreview()
	p.Say("")
	p.Field("In short", fmt.Sprintf("%s, by %s on %s", preview.GetSummary(), actor(action.GetPrincipal(), action.GetOriginator()), action.GetComponent()))
	p.Field("Diff", fmt.Sprintf("%d lines, above", strings.Count(preview.GetDiff(), "\n")))
	p.warnings(preview)
	fmt.Fprint(p.Out, "Approve? [y/N] ")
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
		summary := a.GetPreview().GetSummary()
		if a.GetPlan() != nil {
			summary = "A plan: " + a.GetMessage()
		}
		rows = append(rows, []string{a.GetId(), Time(a.GetHistory()[0].GetTime()), actor(a.GetPrincipal(), a.GetOriginator()), a.GetComponent(), a.GetTool(), state, summary})
	}
	p.Table(what, []string{"ID", "REQUESTED", "PROPOSER", "COMPONENT", "TOOL", "STATE", "CHANGE"}, rows)
}
