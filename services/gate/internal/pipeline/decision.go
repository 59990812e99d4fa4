package pipeline

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// decide lets a change go on with the approvals that it needs, or else under
// standing authority, where no class and no rule asks for a person.
func (k *Kernel) decide(ctx context.Context, p *proposal) error {
	if err := k.checkStop(ctx, p); err != nil {
		return err
	}
	p.suspectFrom = k.suspicions.Since(k.parts.Store.Control(), p.who.Name, p.started.Add(-p.budget.Window))
	judgement, reasons, err := k.judgeChange(p, k.activity(ctx, p))
	if err != nil {
		return err
	}
	if reasons != "" || p.request.GetDryRun() { // otherwise the dispatch comes next, and checks for itself
		if err := k.checkBudget(ctx, p, 1); err != nil {
			return err
		}
	}
	if p.request.GetDryRun() {
		k.answerDryRun(ctx, p, reasons)
		return nil
	}
	p.action = p.judgedAction()
	p.action.OriginatorExcluded = judgement.ExcludeOriginator
	if reasons == "" && p.stored == nil {
		return nil
	}
	return k.requireApprovals(ctx, p, reasons, max(1, judgement.Approvers))
}

// judgeChange also says why a person is needed, if one is.
func (k *Kernel) judgeChange(p *proposal, activity func(bool) (policy.Activity, error)) (_ policy.Judgement, reasons string, _ error) {
	in := p.ruleInput()
	in.Preview, in.Activity, in.SuspectFrom = p.preview, activity, p.suspectFrom
	judgement, err := k.askRules(p, in)
	if reasons = p.reasonsToAsk(judgement.Approvals); reasons != "" && err == nil {
		p.approvers = max(1, judgement.Approvers)
	}
	return judgement, reasons, err
}

func (p *proposal) reasonsToAsk(rules []*gatev1.Finding) string {
	if p.takesStepBack() {
		return ""
	}
	var reasons []string
	if !p.optIn.Standing {
		reasons = append(reasons, "the policy requires it for "+p.row.Name)
	}
	for _, class := range p.preview.GetClasses() {
		reasons = append(reasons, "the change is in the class "+tool.ClassName(class))
	}
	if p.preview.GetIrreversible() {
		reasons = append(reasons, "the change is irreversible")
	}
	if len(rules) > 0 {
		reasons = append(reasons, summarize(shownFindings(rules, p.withheld)))
	}
	return strings.Join(reasons, ", and ")
}

func (k *Kernel) answerDryRun(ctx context.Context, p *proposal, reasons string) {
	p.answer = p.response(gatev1.Outcome_OUTCOME_OK, "dry run: the change would be made")
	if reasons != "" {
		p.answer = p.response(gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, "dry run: the change would wait for approval, because "+reasons)
	}
	k.parts.Store.Append(p.record("dry_run", audit.Short(p.answer.GetOutcome()), nil)).Wait(ctx)
}

// judgedAction is the ledger entry of a change that has passed policy, with what this pass found.
func (p *proposal) judgedAction() *gatev1.Action {
	action := proto.CloneOf(p.stored)
	if action == nil {
		action = ledger.New(p.started)
		ledger.Move(action, ledger.PolicyChecked)
		action.Principal, action.TokenId, action.Component, action.Tool = p.who.Name, p.who.TokenID, p.component(), p.row.Name
		action.Reason, action.Intent, action.RunWhenApproved = audit.Words(p.request.GetReason()), p.intent, p.request.GetRunWhenApproved()
		action.Fingerprint, action.UndoOf, action.TraceId, action.SpanId = p.fingerprint(), p.undoOf, p.traceID, p.span.String()
		action.Originator, action.PlanId = p.who.Originator(), p.plan.GetId()
	}
	action.ArgsJson, action.Preview, action.Withheld, action.Findings = p.argsJSON, p.preview, p.withheld, p.findings
	action.PolicyRevision = p.bundle.Revision
	return action
}
