// Package telemetry sets up tracing from the standard OTEL_* variables, and
// carries a trace from one process to the next.
//
// A span holds names and codes. It never holds an argument, a result or an
// error's text, any of which could quote a managed system.
package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Start returns the process's tracer, and a function that flushes it. With no
// collector configured, calls still get trace ids, but no span is recorded.
func Start(ctx context.Context, service string) (trace.Tracer, func(), error) {
	var exporter sdktrace.SpanExporter
	protocol, err := Protocol("TRACES")
	switch {
	case err != nil:
	case protocol == OverHTTP:
		exporter, err = otlptracehttp.New(ctx)
	case protocol == OverGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	default:
		return sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample())).Tracer(Scope), func() {}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	identity, err := Resource(ctx, service)
	if err != nil {
		return nil, nil, err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity))
	return provider.Tracer(Scope), func() { Flush(provider) }, nil
}

var noSpan = trace.SpanFromContext(context.Background())

// Child starts a span below the one in ctx. Where that one isn't recorded, it
// does nothing and allocates nothing.
func Child(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return ctx, noSpan
	}
	return parent.TracerProvider().Tracer(Scope).Start(ctx, name, options...)
}

// Client is [Child] for a call to another process.
func Client(ctx context.Context, name string) (context.Context, trace.Span) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ctx, noSpan
	}
	return Child(ctx, name, trace.WithSpanKind(trace.SpanKindClient))
}

// DescribeRPC marks a span as a call of a method, such as "package.Service/Method".
func DescribeRPC(span trace.Span, system, method string) {
	if span.IsRecording() {
		span.SetAttributes(attribute.String("rpc.system.name", system), attribute.String("rpc.method", method))
	}
}

// Fail marks a span as failed, with a code from a fixed list.
func Fail(span trace.Span, code string) {
	span.SetAttributes(attribute.String("error.type", code))
	span.SetStatus(codes.Error, "")
}
