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
}

// proposal is one pass through the layers, each of which adds what it found.
type proposal struct {
	origin
	started time.Time
	traceID string
	// One policy and one control state serve the whole pass.
	bundle  *policy.Bundle
	control *control.State
	layer   string

	row tool.Row // a Mutate until it is classified
	// Only args, and argsJSON which is made from it, are judged, stored and sent.
	args       proto.Message
	argsJSON   string
	namespaces []string
	optIn      policy.OptIn
	findings   []*gatev1.Finding
	preview    *adapterv1.Preview
	withheld   bool // the caller may not read the preview's targets
	action     *gatev1.Action
	permit     *accessor.Permit

	answer *gatev1.ProposeResponse
}

func (k *Kernel) newProposal(ctx context.Context, o origin) *proposal {
	return &proposal{
		origin:  o,
		started: time.Now(),
		traceID: trace.SpanContextFromContext(ctx).TraceID().String(),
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
