package pipeline

import (
	"context"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/budget"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// read ignores dry_run: a Read changes nothing either way.
func (k *Kernel) read(ctx context.Context, p *proposal) error {
	result, err := k.parts.Accessor.Read(ctx, p.access(), p.record("read", audit.Allowed, nil))
	if err != nil {
		return err
	}
	if p.plan == nil {
		k.meter.Add(p.who.Name, p.budget, len(result.GetResultJson()))
	}
	p.answer = &gatev1.ProposeResponse{
		Outcome:    gatev1.Outcome_OUTCOME_OK,
		ResultJson: result.GetResultJson(),
		Truncated:  result.GetTruncated(),
		Redacted:   result.GetRedacted(),
		ActionId:   p.stored.GetId(),
	}
	return nil
}

func (k *Kernel) dispatch(ctx context.Context, p *proposal) (err error) {
	defer p.yieldTurn()
	action := p.action
	ledger.Move(action, ledger.Executing)
	action.Outcome, action.Message = gatev1.Outcome_OUTCOME_IN_PROGRESS, "the change was dispatched and has no receipt yet; resume its action, or repeat it with the same idempotency key"
	change := p.dispatchChange()
	change.Guard = k.unlessNewlySuspect(p, change.Guard)
	if !p.takesStepBack() {
		change.Charge = budget.Charge(p.budget, action, p.seen)
	}
	if p.permit, err = k.parts.Accessor.Dispatch(ctx, p.access(), change); err != nil && refusal.Of(err).Code == gatev1.Code_CODE_BUDGET {
		p.layer = "budget"
	}
	return err
}

// dispatchChange spends the action's approvals, if it has any: an action is dispatched once.
func (p *proposal) dispatchChange() store.Change {
	change := p.change("dispatch", audit.Allowed)
	if p.stored != nil {
		change.Release, change.Guard = []string{ledger.WaitingKey(p.action)}, p.stillApproved
	}
	return change
}
