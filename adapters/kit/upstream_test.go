package kit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/interlock/interlock/adapters/kit"
)

func TestUpstreamRequestGetsASpanWithoutItsPath(t *testing.T) {
	system, spans := httptest.NewServer(http.NotFoundHandler()), tracetest.NewSpanRecorder()
	defer system.Close()
	ctx, parent := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("").Start(t.Context(), "call")
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, system.URL+"/private", nil)
	response, err := kit.Traced(&http.Transport{}).RoundTrip(request)
	if err != nil || response.Body.Close() != nil {
		t.Fatal(err)
	}
	span := spans.Ended()[0]
	var told string
	for _, attribute := range span.Attributes() {
		told += fmt.Sprint(attribute.Key, "=", attribute.Value.AsInterface(), " ")
	}
	if span.Parent().SpanID() != parent.SpanContext().SpanID() || !strings.Contains(told, "http.response.status_code=404") || strings.Contains(told, "private") {
		t.Errorf("the span %s has %s", span.Name(), told)
	}
}
