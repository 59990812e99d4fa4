package pipeline

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/metrics"
)

// subject is what a call turned out to be about.
type subject struct {
	component, tool string
	// waited means that the caller asked to wait, so the call's time says nothing about the gate.
	waited bool
	// unseen means that the gate made the call, and the principal doesn't get this answer.
	unseen bool
}

// observed gives a call its span below the caller's, its metrics and its log line.
func (k *Kernel) observed(ctx context.Context, method string, who identity.Principal, call func(context.Context) (*gatev1.ProposeResponse, subject)) *gatev1.ProposeResponse {
	began, method := time.Now(), strings.TrimPrefix(method, "/")
	ctx, span := k.parts.Tracer.Start(ctx, method, serverSpan...)
	defer span.End()
	answer, about := call(ctx)
	answer.TraceId = span.SpanContext().TraceID().String()

	// Names that a caller made up stay out.
	row, _ := table.Lookup(about.tool)
	about.tool, about.component = row.Name, k.parts.Store.Control().Components[about.component].GetName()
	if answer.GetOutcome() == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL && answer.GetActionId() != "" {
		answer.ConsoleUrl = k.parts.Config.PublicURL + "/actions/" + answer.GetActionId()
	}
	if !about.unseen {
		k.markForeignText(ctx, who, about, answer)
	}
	took := time.Since(began)
	if about.waited {
		took = 0
	}
	k.parts.Metrics.Decided(ctx, metrics.Decision{Tool: about.tool, Layer: answer.GetLayer(), Outcome: answer.GetOutcome(), Code: answer.GetCode()}, took)
	if span.IsRecording() {
		system := "connectrpc"
		if _, native := grpc.Method(ctx); native {
			system = "grpc"
		}
		telemetry.DescribeRPC(span, system, method)
		describeAnswer(span, who, about, answer)
	}
	if log := k.parts.CallLog.Handler(); log.Enabled(ctx, slog.LevelInfo) {
		line := slog.NewRecord(began, slog.LevelInfo, "decided", 0) // a logger would walk the stack for its caller
		line.AddAttrs(slog.String("trace_id", answer.GetTraceId()), slog.String("principal", who.Name),
			slog.String("component", about.component), slog.String("tool", about.tool), slog.String("outcome", audit.Short(answer.GetOutcome())))
		if answer.GetCode() != 0 {
			line.AddAttrs(slog.String("code", audit.Short(answer.GetCode())))
		}
		if answer.GetActionId() != "" {
			line.AddAttrs(slog.String("action_id", answer.GetActionId()))
		}
		_ = log.Handle(ctx, line) // there is nowhere to tell of a failure
	}
	return answer
}

var serverSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

func describeAnswer(span trace.Span, who identity.Principal, about subject, answer *gatev1.ProposeResponse) {
	attributes := make([]attribute.KeyValue, 0, 8)
	for _, pair := range [...][2]string{
		{"gen_ai.operation.name", "execute_tool"},
		{"gen_ai.tool.name", about.tool},
		{"interlock.principal", who.Name},
		{"interlock.component", about.component},
		{"interlock.outcome", audit.Short(answer.GetOutcome())},
		{"interlock.code", audit.Short(answer.GetCode())},
		{"interlock.layer", answer.GetLayer()},
		{"interlock.action_id", answer.GetActionId()},
	} {
		if pair[1] != "" {
			attributes = append(attributes, attribute.String(pair[0], pair[1]))
		}
	}
	span.SetAttributes(attributes...)
	// A refusal is the gate doing its job.
	switch outcome := answer.GetOutcome(); {
	case outcome == gatev1.Outcome_OUTCOME_FAILED, answer.GetCode() == gatev1.Code_CODE_INTERNAL, answer.GetCode() == gatev1.Code_CODE_AUDIT_UNAVAILABLE:
		telemetry.Fail(span, audit.Short(answer.GetCode()))
	case outcome == gatev1.Outcome_OUTCOME_REJECTED, outcome == gatev1.Outcome_OUTCOME_UNVERIFIED:
		telemetry.Fail(span, audit.Short(outcome))
	}
}

// describePass adds to the call's span what only a pass through the layers knows.
func describePass(ctx context.Context, p *proposal) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.String("interlock.policy_revision", p.bundle.Revision))
		if enforced, shadow := p.ruleIDs(); enforced != nil || shadow != nil {
			span.SetAttributes(attribute.StringSlice("interlock.rules", enforced), attribute.StringSlice("interlock.shadow_rules", shadow))
		}
	}
}

// follow links the call's span to the one that proposed an action.
func follow(ctx context.Context, action *gatev1.Action) subject {
	// An id that doesn't parse is zero, and a link to that is dropped.
	traceID, _ := trace.TraceIDFromHex(action.GetTraceId())
	spanID, _ := trace.SpanIDFromHex(action.GetSpanId())
	trace.SpanFromContext(ctx).AddLink(trace.Link{SpanContext: trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: spanID, Remote: true})})
	return subject{component: action.GetComponent(), tool: action.GetTool()}
}
