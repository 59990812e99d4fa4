package telemetry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	"github.com/interlock/interlock/internal/telemetry"
)

// setOnly replaces whatever OTEL_* variables the test was started with.
func setOnly(t *testing.T, variables map[string]string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

func TestSpansReachTheConfiguredCollectorUnlessSwitchedOff(t *testing.T) {
	for name, value := range map[string]string{"OTEL_SDK_DISABLED": "TRUE", "OTEL_TRACES_EXPORTER": "none", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"} {
		t.Run(name, func(t *testing.T) {
			var received strings.Builder
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
			setOnly(t, map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL, name: value})
			tracer, flush, err := telemetry.Start(t.Context(), "the-service")
			if err != nil {
				t.Fatal(err)
			}
			ctx, parent := tracer.Start(t.Context(), "parent")
			_, child := telemetry.Child(ctx, "the-child")
			child.End()
			parent.End()
			flush()
			collector.Close()
			got := strings.Contains(received.String(), "the-service") && strings.Contains(received.String(), "the-child")
			if want := name == "OTEL_EXPORTER_OTLP_PROTOCOL"; got != want {
				t.Errorf("the collector got %q", received.String())
			}
		})
	}
}

func TestWithoutACollectorCallsHaveTraceIDsAndChildSpansAreFree(t *testing.T) {
	setOnly(t, nil)
	tracer, _, err := telemetry.Start(t.Context(), "service")
	if err != nil {
		t.Fatal(err)
	}
	ctx, span := tracer.Start(t.Context(), "call")
	if !span.SpanContext().HasTraceID() || span.IsRecording() {
		t.Errorf("got %v", span.SpanContext())
	}
	if allocations := testing.AllocsPerRun(10, func() { telemetry.Child(ctx, "child") }); allocations > 0 {
		t.Errorf("a child span allocates %v times", allocations)
	}
}

func TestUnknownExporterOrProtocolIsAnError(t *testing.T) {
	for name, variables := range map[string]map[string]string{
		"OTEL_TRACES_EXPORTER":        {"OTEL_TRACES_EXPORTER": "zipkin"},
		"OTEL_EXPORTER_OTLP_PROTOCOL": {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "udp"},
	} {
		setOnly(t, variables)
		if _, _, err := telemetry.Start(t.Context(), "service"); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyASampledTraceCrossesToTheNextProcess(t *testing.T) {
	for sampler, want := range map[sdktrace.Sampler]bool{sdktrace.AlwaysSample(): true, sdktrace.NeverSample(): false} {
		ctx, span := sdktrace.NewTracerProvider(sdktrace.WithSampler(sampler)).Tracer("").Start(t.Context(), "call")
		sent, _ := metadata.FromOutgoingContext(telemetry.Inject(ctx))
		got := trace.SpanContextFromContext(telemetry.Extract(metadata.NewIncomingContext(t.Context(), sent)))
		if (got.TraceID() == span.SpanContext().TraceID()) != want {
			t.Errorf("%s: got %v", sampler.Description(), got)
		}
	}
}
