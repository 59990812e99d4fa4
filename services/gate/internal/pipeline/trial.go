package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// Case is a proposal, with what an adapter and the store would have said about it.
type Case struct {
	Who     identity.Principal
	Request *gatev1.ProposeRequest
	Now     time.Time
	// Preview and Activity are nil where they aren't known.
	Preview     *adapterv1.Preview
	Activity    *policy.Activity
	SuspectFrom string
	// Unresolved means that the adapter never spelt the arguments out.
	Unresolved bool
	// StepBack means that a halted plan is undoing a step.
	StepBack bool
	Trace    *policy.Trace
}

// Verdict is what a policy makes of a case.
type Verdict string

// The verdicts, from the strictest.
const (
	Refused       Verdict = "refused"
	NeedsApproval Verdict = "needs_approval"
	Allowed       Verdict = "allowed"
	// Unknown means that nothing refused it as far as it could be judged.
	Unknown Verdict = "unknown"
)

// Ruling is a verdict with its grounds.
type Ruling struct {
	Verdict Verdict
	Code    gatev1.Code
	Message string
	// Approvers is how many people it needs.
	Approvers int
	Findings  []*gatev1.Finding
	Steps     []Step
}

// Step is one layer's part in a ruling.
type Step struct {
	Layer string
	// Live means that the layer goes by the running gate's state, and not by the policy.
	Live bool
	// Problem is why it refuses, or can't tell.
	Problem error
}

type unknowable string

func (u unknowable) Error() string { return string(u) }

// Bench judges cases by a policy with the gate's own layers, and with no store and no adapter.
type Bench struct {
	bundle *policy.Bundle
	kernel *Kernel
}

// NewBench is safe for concurrent use.
func NewBench(bundle *policy.Bundle) Bench {
	c := config.Default()
	c.Limits.ArgumentBytes, c.Limits.PolicyTime = config.MostArgumentBytes, 10*time.Second // whatever a gate took, on a machine that may be busier
	return Bench{bundle, &Kernel{parts: Parts{Config: c}, layers: layers()}}
}

// Try goes on past a refusal where it can, so that the ruling shows all that stands in the way.
func (b Bench) Try(ctx context.Context, c Case) (r Ruling) {
	row := c.Row()
	p := &proposal{origin: origin{who: c.Who, request: c.Request, trace: c.Trace}, started: c.Now, bundle: b.bundle, suspectFrom: c.SuspectFrom}
	p.control = &control.State{Components: map[string]*adminv1.Component{p.component(): {System: row.System, Promoted: true}}}
	if c.StepBack {
		p.plan, p.undoOf = &gatev1.Action{}, "a step"
	}
	r.Verdict = Allowed
	for _, l := range b.kernel.layers {
		if !l.appliesTo(row.Effect) || l.name == "receipt" {
			continue
		}
		step := Step{Layer: l.name, Live: slices.Contains([]string{"floor", "stop", "store", "incident", "rate", "budget"}, l.name)}
		if !step.Live {
			step.Problem = b.tryLayer(ctx, l, p, c, &r)
		}
		if r.Steps = append(r.Steps, step); step.Problem != nil {
			if r.settle(step.Problem); p.args == nil {
				break
			}
		}
	}
	if r.Findings = p.findings; r.Verdict == Allowed && p.approvers > 0 {
		r.Verdict, r.Approvers = NeedsApproval, p.approvers
	}
	return r
}

func (r *Ruling) settle(problem error) {
	switch _, unknown := problem.(unknowable); { //nolint:errorlint // never wrapped here
	case r.Verdict == Refused:
	case !unknown:
		refused := refusal.Of(problem)
		r.Verdict, r.Code, r.Message = Refused, refused.Code, refused.Message
	case r.Verdict == Allowed:
		r.Verdict, r.Message = Unknown, problem.Error()
	}
}

// tryLayer stands in for the parts of a layer that would reach an adapter or the store.
func (b Bench) tryLayer(ctx context.Context, l layer, p *proposal, c Case, r *Ruling) error {
	const noPreview = unknowable("it can't be judged without a preview")
	switch l.name {
	case "resolve":
		if c.Unresolved {
			return unknowable("the adapter never spelt its arguments out")
		}
		return nil
	case "request_rules":
		if c.Unresolved {
			return nil
		}
	case "accessor":
		_, err := accessor.Granted(b.bundle.Grants, p.access(), p.row)
		return err
	case "preview":
		if c.Preview == nil {
			return noPreview
		}
		return p.takePreview(proto.CloneOf(c.Preview))
	case "irreversible", "decision":
		if p.preview == nil {
			return noPreview
		}
	}
	if l.name != "decision" {
		return l.judge(b.kernel, ctx, p)
	}
	var lacking error
	_, reasons, err := b.kernel.judgeChange(p, func(withTargets bool) (policy.Activity, error) {
		if c.Activity == nil || withTargets && c.Activity.Targets == nil {
			lacking = unknowable("a rule reads activity that wasn't recorded")
			return policy.Activity{}, errors.ErrUnsupported
		}
		return *c.Activity, nil
	})
	if r.Verdict == Allowed {
		r.Message = reasons
	}
	return cmp.Or(lacking, err)
}

// Row is the tool that a case is about.
func (c Case) Row() tool.Row {
	row, _ := table.Lookup(c.Request.GetTool())
	return row
}
