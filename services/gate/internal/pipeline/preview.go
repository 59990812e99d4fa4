package pipeline

import (
	"context"
	"slices"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
)

func (k *Kernel) previewChange(ctx context.Context, p *proposal) error {
	preview, err := k.parts.Accessor.Preview(ctx, p.access())
	if err != nil {
		return err
	}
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
	preview.Classes = slices.Compact(preview.Classes)
	p.preview, p.withheld = preview, !k.mayRead(p, preview.GetTargets())
	return nil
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
