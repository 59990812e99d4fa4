package pipeline

import (
	"context"
	"slices"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

func (k *Kernel) previewChange(ctx context.Context, p *proposal) error {
	preview, err := k.parts.Accessor.Preview(ctx, p.access())
	if err != nil {
		return p.explainFailedPreview(err)
	}
	if err := p.takePreview(preview); err != nil {
		return err
	}
	p.withheld = !k.mayRead(p, preview.GetTargets()) || k.meter.Spent(ctx, p.who.Name, p.budget)
	if !p.withheld && p.stored == nil { // or dry runs would be a way round the budget
		k.meter.Add(p.who.Name, p.budget, len(preview.GetDiff())+len(preview.GetBeforeJson()))
	}
	if p.boundTo != "" && p.boundTo != preview.GetStateDigest() {
		return p.stateChanged()
	}
	return nil
}

func (p *proposal) takePreview(preview *adapterv1.Preview) error {
	// The arguments may have named less than the change touches.
	for _, target := range preview.GetTargets() {
		if err := p.enter(target.GetNamespace()); err != nil {
			return err
		}
	}
	// The table's class comes from the gate, so an adapter can't drop it.
	if p.row.Class != 0 {
		preview.Classes = append(preview.Classes, p.row.Class)
	}
	slices.Sort(preview.Classes)
	p.preview, preview.Classes = preview, slices.Compact(preview.Classes)
	return nil
}

// explainFailedPreview knows that a change which once could be made, and now can't, has lost its ground.
func (p *proposal) explainFailedPreview(err error) error {
	if code := refusal.Of(err).Code; p.boundTo != "" && (code == gatev1.Code_CODE_SYSTEM_REJECTED || code == gatev1.Code_CODE_INVALID_ARGUMENTS) {
		return p.stateChanged().Because(err)
	}
	return err
}

func (p *proposal) stateChanged() *refusal.Error {
	if p.stored == nil {
		return refusal.New(gatev1.Code_CODE_STATE_CHANGED, "the target has changed since action %s, so that can't be undone; read it, and propose the change that you want", p.undoOf)
	}
	return refusal.New(gatev1.Code_CODE_STATE_CHANGED, "the target has changed since the change was put to its approver; read it again, and propose anew")
}

// mayRead reports whether grants and rules would let the caller read every
// target. Otherwise a dry run would be a way round them.
func (k *Kernel) mayRead(p *proposal, targets []*adapterv1.Target) bool {
	in := p.ruleInput()
	in.Row, _ = table.Lookup(p.row.ShownBy)
	scope := p.bundle.Scope(p.who, p.component(), in.Row)
	for _, target := range targets {
		if !scope.Match(target.GetNamespace()) {
			return false
		}
		if !p.bundle.Judges(in.Row.Name) || target.GetReadArgsJson() == "" {
			continue
		}
		var err error
		if in.Args, err = in.Row.Decode(target.GetReadArgsJson(), k.parts.Config.Limits.ArgumentDepth); err != nil {
			return false
		}
		if judgement, err := p.bundle.Judge(in, k.parts.Config.Limits.PolicyTime); err != nil || len(judgement.Denials) > 0 {
			return false
		}
	}
	return true
}
