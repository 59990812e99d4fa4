package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// collector is an OTLP/HTTP receiver.
type collector struct {
	mu       sync.Mutex
	received []byte
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // a short one fails to decode later
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, body...) // protobuf messages merge when joined
}

// paths names each span of a trace by the way down to it from the caller's span.
func (c *collector) paths(t *testing.T, traceID, callerSpan string) (paths []string) {
	var data tracev1.TracesData
	harness.Must(t, proto.Unmarshal(c.received, &data))
	spans := map[string]*tracev1.Span{}
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == traceID {
					spans[hex.EncodeToString(span.GetSpanId())] = span
				}
			}
		}
	}
	for id, span := range spans {
		var path []string
		for ; id != callerSpan; id = hex.EncodeToString(spans[id].GetParentSpanId()) {
			if spans[id] == nil {
				t.Fatalf("the span %s is not connected to the caller's", span.GetName())
			}
			path = slices.Insert(path, 0, spans[id].GetName())
		}
		paths = append(paths, strings.Join(path, " > "))
	}
	return paths
}

func TestAProposalIsOneTraceFromTheCallerIntoTheAdapter(t *testing.T) {
	t.Parallel()
	const (
		traceID    = "0af7651916cd43dd8448eb211c80319c"
		callerSpan = "b7ad6b7169203331"
		adapter    = " > interlock.adapter.v1.AdapterService/"
	)
	spans := &collector{}
	receiver := httptest.NewServer(spans)
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Up(harness.FullMode, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+traceID+"-"+callerSpan+"-01")
	answer, err := gate.Agent.SDK().Propose(ctx, &gatev1.ProposeRequest{
		Component: "demo", Tool: "git_commit", Reason: "private-reason",
		ArgsJson: `{"branch": "private-branch", "message": "private-message", "files": [{"path": "private-path", "content": "private-content"}]}`,
	})
	harness.Must(t, err)
	if wantOutcome(t, answer, gatev1.Outcome_OUTCOME_VERIFIED); answer.GetTraceId() != traceID {
		t.Errorf("the answer names the trace %s", answer.GetTraceId())
	}
	// The messages of these quote an argument.
	gate.Agent.Run("call", "demo", "git_read_file", `{"path": "private-absent"}`).Want(4, "private-absent")
	gate.Agent.Run("call", "demo", "git_read_file", `{"private-field": 1}`).Want(2, "private-field")
	gate.Stop().Want(0) // each process flushes its spans as it ends
	receiver.Close()

	paths := spans.paths(t, traceID, callerSpan)
	for _, want := range []string{
		"classify", "floor", "arguments", "component", "scope", "opt_in", "request_rules",
		"preview" + adapter + "Preview", "decision", "accessor", "receipt" + adapter + "Apply", "receipt" + adapter + "Observe",
	} {
		if !slices.Contains(paths, proposeMethod+" > "+want) {
			t.Errorf("no span %s among:\n%s", want, strings.Join(paths, "\n"))
		}
	}
	for _, secret := range []string{"private-", gate.Agent.Token} {
		if strings.Contains(string(spans.received), secret) {
			t.Errorf("a span holds %s", secret)
		}
	}
}
