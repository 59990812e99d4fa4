package pipeline

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/plan"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// origin is who asks for what.
type origin struct {
	who     identity.Principal
	request *gatev1.ProposeRequest
	// stored is the waiting action that this pass continues.
	stored *gatev1.Action
	// undoOf is the action that the proposal takes back.
	undoOf string
	// boundTo, if set, is the state digest that the preview must have.
	boundTo string
	// withheld means that the caller may not read the targets. The preview layer decides it anew.
	withheld bool
	// plan, if set, is the plan whose present step this is.
	plan *gatev1.Action
	// keyByContent means that the caller may send the call again, and has no key to tell that by.
	keyByContent bool
	// malformed is why the arguments layer must refuse.
	malformed error
	// trace, in a trial, watches the rules.
	trace *policy.Trace
	// checkOnly ends the pass, with no answer, before it would reach a managed system.
	checkOnly bool
}

// takesStepBack reports whether a halted plan is undoing a step, under the authority that the step had.
func (o origin) takesStepBack() bool { return o.plan != nil && o.undoOf != "" }

// proposal is one pass through the layers, each of which adds what it found.
type proposal struct {
	origin
	started time.Time
	traceID string
	span    trace.SpanID
	// One policy and one control state serve the whole pass.
	bundle  *policy.Bundle
	budget  policy.Budget
	control *control.State
	layer   string

	row tool.Row // a Mutate until it is classified
	// Only args, and argsJSON which is made from it, are judged, stored and sent.
	args     proto.Message
	argsJSON string
	// givenJSON is argsJSON as it was before the adapter resolved it, and empty until then.
	givenJSON  string
	intent     *gatev1.Intent
	namespaces []string
	optIn      policy.OptIn
	findings   []*gatev1.Finding
	// approvers is how many people the change needs.
	approvers   int
	suspectFrom string
	activity    *policy.Activity
	// quotesUnseen means that the findings may quote what the caller was never shown.
	quotesUnseen bool
	// seen holds the caller's changes that rules looked back on. Its turn lasts from then until the dispatch.
	seen    map[string]bool
	endTurn func()
	preview *adapterv1.Preview
	action  *gatev1.Action // as this pass would write it
	permit  *accessor.Permit

	answer *gatev1.ProposeResponse
}

func (k *Kernel) newProposal(ctx context.Context, o origin) *proposal {
	span, bundle := trace.SpanContextFromContext(ctx), k.parts.Policy.Bundle()
	return &proposal{
		origin:  o,
		started: time.Now(),
		traceID: span.TraceID().String(),
		span:    span.SpanID(),
		bundle:  bundle,
		budget:  bundle.Budget(o.who, o.request.GetTool()),
		control: k.parts.Store.Control(),
	}
}

func (p *proposal) component() string { return p.request.GetComponent() }

// change writes the pass's action. A step's is written with its plan, so no
// step begins once the plan has been interrupted, or has moved on.
func (p *proposal) change(kind, outcome string) store.Change {
	change := store.Change{Action: p.action, Record: p.record(kind, outcome, nil), Bind: p.keys()}
	if p.plan != nil {
		change.With = plan.Note(p.plan, answerFor(p.action))
	}
	return change
}

func (p *proposal) access() accessor.Access {
	return accessor.Access{Who: p.who, Component: p.component(), Tool: p.row.Name, ArgsJSON: p.argsJSON, Namespaces: p.namespaces, Undo: p.undoOf != ""}
}

func (p *proposal) ruleInput() policy.Input {
	return policy.Input{Row: p.row, Args: p.args, Principal: p.who, Component: p.component(), Reason: p.request.GetReason(), Now: p.started, Trace: p.trace}
}
