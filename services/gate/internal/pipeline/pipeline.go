// Package pipeline is the kernel that judges every proposal, whichever entrance
// it came through.
//
// Any layer can refuse, and none can overrule another. A proposal has no answer
// until a layer gives it one, so an error, a panic or falling off the end all refuse.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/internal/tool"
)

type layer struct {
	name      string
	appliesTo func(tool.Effect) bool
	judge     func(*Kernel, context.Context, *proposal) error
}

// layers lists the layers in order, which is also their precedence. The caller
// was authenticated before the first.
func layers() []layer { return append(requestLayers(), worldLayers()...) }

// requestLayers touch nothing that a system manages. A plan's steps all pass them before the first runs.
func requestLayers() []layer {
	return []layer{
		{"classify", all, (*Kernel).classify},
		{"floor", mutations, (*Kernel).checkFloor},
		{"stop", all, (*Kernel).checkStop},
		{"store", all, (*Kernel).checkStore},
		{"incident", mutations, (*Kernel).checkIncident},
		{"rate", all, (*Kernel).checkRate},
		{"arguments", all, (*Kernel).decodeArguments},
		{"component", all, (*Kernel).resolveComponent},
		{"scope", all, (*Kernel).checkScope},
		{"opt_in", mutations, (*Kernel).checkOptIn},
		{"resolve", all, (*Kernel).resolveArguments},
		{"request_rules", all, (*Kernel).judgeRequest},
	}
}

func worldLayers() []layer {
	return []layer{
		{"preview", mutations, (*Kernel).previewChange},
		{"irreversible", mutations, (*Kernel).checkIrreversible},
		{"decision", mutations, (*Kernel).decide},
		{"budget", reads, (*Kernel).checkBytes},
		{"accessor", reads, (*Kernel).read},
		{"accessor", mutations, (*Kernel).dispatch},
		{"receipt", mutations, (*Kernel).execute},
	}
}

func all(tool.Effect) bool              { return true }
func reads(effect tool.Effect) bool     { return effect == tool.Read }
func mutations(effect tool.Effect) bool { return effect == tool.Mutate }

// run passes a proposal through the layers until one answers or refuses it.
func (k *Kernel) run(ctx context.Context, p *proposal) error {
	defer p.yieldTurn()
	var spent time.Duration
	for i, l := range k.layers {
		if p.checkOnly && i == len(requestLayers()) {
			p.layer = "accessor"
			return k.parts.Accessor.Check(ctx, p.access(), p.row.Effect)
		}
		if !l.appliesTo(p.row.Effect) {
			continue
		}
		p.layer = l.name
		err, before := k.runLayer(ctx, l, p), spent
		spent = time.Since(p.started)
		if k.timers[i](spent - before); err != nil || p.answer != nil {
			return err
		}
	}
	return errors.New("no layer answered")
}

func (k *Kernel) runLayer(ctx context.Context, l layer, p *proposal) (err error) {
	ctx, span := telemetry.Child(ctx, l.name)
	defer span.End()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("layer %s panicked: %v\n%s", l.name, cause, debug.Stack())
		}
	}()
	return l.judge(k, ctx, p)
}
