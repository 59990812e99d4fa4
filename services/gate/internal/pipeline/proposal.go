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
	"github.com/interlock/interlock/services/gate/internal/policy"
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
}

// proposal is one pass through the layers, each of which adds what it found.
type proposal struct {
	origin
	started time.Time
	traceID string
	span    trace.SpanID
	// One policy and one control state serve the whole pass.
	bundle  *policy.Bundle
	control *control.State
	layer   string

	row tool.Row // a Mutate until it is classified
	// Only args, and argsJSON which is made from it, are judged, stored and sent.
	args       proto.Message
	argsJSON   string
	intent     *gatev1.Intent
	namespaces []string
	optIn      policy.OptIn
	findings   []*gatev1.Finding
	preview    *adapterv1.Preview
	action     *gatev1.Action // as this pass would write it
	permit     *accessor.Permit

	answer *gatev1.ProposeResponse
}

func (k *Kernel) newProposal(ctx context.Context, o origin) *proposal {
	span := trace.SpanContextFromContext(ctx)
	return &proposal{
		origin:  o,
		started: time.Now(),
		traceID: span.TraceID().String(),
		span:    span.SpanID(),
		bundle:  k.parts.Policy.Bundle(),
		control: k.parts.Store.Control(),
	}
}

func (p *proposal) component() string { return p.request.GetComponent() }

func (p *proposal) access() accessor.Access {
	return accessor.Access{Who: p.who, Component: p.component(), Tool: p.row.Name, ArgsJSON: p.argsJSON, Namespaces: p.namespaces}
}

func (p *proposal) ruleInput() policy.Input {
	return policy.Input{Row: p.row, Args: p.args, Principal: p.who, Component: p.component(), Reason: p.request.GetReason(), Now: p.started}
}
