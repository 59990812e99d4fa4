package pipeline

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// decide lets a change go on only under standing authority, with no class and
// no rule asking for a person.
func (k *Kernel) decide(ctx context.Context, p *proposal) error {
	in := p.ruleInput()
	in.Preview = p.preview
	asking, err := k.askRules(p, in)
	if err != nil {
		return err
	}
	reasons := p.reasonsToAsk(asking)
	switch {
	case p.request.GetDryRun():
		k.answerDryRun(ctx, p, reasons)
	case reasons != "":
		return k.requestApproval(p, reasons)
	}
	return nil
}

func (p *proposal) reasonsToAsk(rules []*gatev1.Finding) string {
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
	return strings.Join(reasons, "; ")
}

func (k *Kernel) answerDryRun(ctx context.Context, p *proposal, reasons string) {
	p.answer = p.response(gatev1.Outcome_OUTCOME_OK, "dry run: the change would be made")
	if reasons != "" {
		p.answer = p.response(gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, "dry run: the change would wait for approval, because "+reasons)
	}
	k.parts.Store.Append(p.record("dry_run", audit.Short(p.answer.GetOutcome()), nil)).Wait(ctx)
}

func (k *Kernel) requestApproval(p *proposal, reasons string) error {
	action := p.newAction()
	ledger.Move(action, ledger.AwaitingApproval)
	action.Outcome, action.Message = gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, "a person must approve this, because "+reasons
	action.Deadline = timestamppb.New(time.Now().Add(time.Hour))
	record := p.record("request", audit.Short(action.GetOutcome()), nil)
	record.ActionId = action.GetId()
	if err := k.parts.Store.Commit(store.Change{Action: action, Record: record, Bind: append(p.keys(), ledger.WaitingKey(action))}); err != nil {
		return err
	}
	p.answer = answerFor(action)
	return nil
}
