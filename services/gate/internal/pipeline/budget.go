package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/budget"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// checkRate counts a call once: not again when it is resumed, nor as a step, which was counted with its plan.
func (k *Kernel) checkRate(_ context.Context, p *proposal) error {
	if p.stored != nil || p.plan != nil {
		return nil
	}
	return k.meter.Call(p.who.Name, p.budget, 1)
}

// checkBudget spares people a change that couldn't run. The check that counts is the dispatch commit's.
func (k *Kernel) checkBudget(ctx context.Context, p *proposal, mutations int) error {
	limits, now := p.budget, time.Now()
	if !budget.LimitsChanges(limits) || mutations == 0 {
		return nil
	}
	spent, err := k.parts.Store.Spending(ctx, p.who.Name, now.Add(-limits.Window))
	if err == nil {
		err = budget.Fits(limits, spent, budget.Wanting(mutations, p.component(), p.preview), now)
	}
	if err != nil {
		p.layer = "budget"
	}
	return err
}

// meterError counts a system's error as bytes read, since it can quote data.
func (k *Kernel) meterError(ctx context.Context, p *proposal, refused *refusal.Error) string {
	if refused.Code != gatev1.Code_CODE_SYSTEM_REJECTED || p.stored != nil {
		return refused.Message
	}
	if k.meter.Spent(ctx, p.who.Name, p.budget) {
		return "the system refused the call; you are past your budget of bytes, so its words are only in the audit log"
	}
	k.meter.Add(p.who.Name, p.budget, len(refused.Message))
	return refused.Message
}

// activity loads the caller's, for the rules that read it.
func (k *Kernel) activity(ctx context.Context, p *proposal) func(bool) (policy.Activity, error) {
	limits := p.budget
	if !limits.Watched {
		return nil
	}
	return func(withTargets bool) (policy.Activity, error) {
		if p.activity != nil && (!withTargets || p.activity.Targets != nil) {
			return *p.activity, nil
		}
		if p.endTurn == nil {
			p.endTurn = k.meter.Turn(p.who.Name)
		}
		activity, err := k.meter.Activity(ctx, p.who.Name, limits, withTargets)
		if p.activity = &activity; p.seen == nil {
			p.seen = activity.Actions
		}
		for _, target := range activity.Targets {
			// A rule's message may quote a state that this caller was never shown.
			p.quotesUnseen = p.quotesUnseen || target.First.GetWithheld() || !p.who.Proposed(target.First)
		}
		return activity, err
	}
}

func (p *proposal) yieldTurn() {
	if p.endTurn != nil {
		p.endTurn()
	}
}

// checkBytes puts a Read that is past the budget to a person. An approval is good for one
// answer. A plan's reads show nothing, and so cost nothing.
func (k *Kernel) checkBytes(ctx context.Context, p *proposal) error {
	limits := p.budget
	if p.plan != nil || p.stored == nil && !k.meter.Spent(ctx, p.who.Name, limits) {
		return nil
	}
	if err := cmp.Or(k.parts.Accessor.Check(ctx, p.access(), tool.Read), storable(p.argsJSON)); err != nil {
		return err
	}
	p.preview = &adapterv1.Preview{Summary: "Read past the budget, once", Classes: []toolsv1.ApprovalClass{toolsv1.ApprovalClass_APPROVAL_CLASS_BULK_DOWNLOAD}}
	for _, namespace := range p.namespaces {
		p.preview.Targets = append(p.preview.Targets, &adapterv1.Target{Namespace: namespace, Kind: "read", Name: p.row.Name})
	}
	p.action = p.judgedAction()
	p.action.RunWhenApproved = false // only the caller can take the result
	var reason string
	if p.stored == nil {
		reason = fmt.Sprintf("the caller has read its budget of %d bytes in %s, so the read is in the class bulk_download", limits.BytesRead, limits.Window)
	}
	if err := k.requireApprovals(ctx, p, reason, 1); err != nil || p.answer != nil {
		return err
	}
	for _, state := range []gatev1.ActionState{ledger.Executing, ledger.Verifying, ledger.Completed} {
		ledger.Move(p.action, state)
	}
	p.action.Outcome, p.action.Message = gatev1.Outcome_OUTCOME_OK, "the approved read was answered once, and its result isn't stored"
	return k.parts.Store.Commit(p.dispatchChange())
}
