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
	metrics  []byte
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // a short one fails to decode later
	c.mu.Lock()
	defer c.mu.Unlock()
	into := &c.received
	if request.URL.Path == "/v1/metrics" {
		into = &c.metrics
	}
	*into = append(*into, body...) // protobuf messages merge when joined
}

// trace returns a trace's spans by their ids.
func (c *collector) trace(t *testing.T, traceID string) map[string]*tracev1.Span {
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
	return spans
}

// paths names each span of a trace by the way down to it from the caller's span.
func (c *collector) paths(t *testing.T, traceID, callerSpan string) (paths []string) {
	spans := c.trace(t, traceID)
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
		"classify", "floor", "incident", "rate", "arguments", "component", "scope", "opt_in", "request_rules",
		"preview" + adapter + "Preview", "decision", "accessor", "receipt" + adapter + "Apply", "receipt" + adapter + "Observe",
	} {
		if !slices.Contains(paths, proposeMethod+" > "+want) {
			t.Errorf("no span %s among:\n%s", want, strings.Join(paths, "\n"))
		}
	}
	for _, secret := range []string{"private-", gate.Agent.Token} {
		if strings.Contains(string(spans.received)+string(spans.metrics)+gate.Log(), secret) {
			t.Errorf("a span, a metric or the log holds %s", secret)
		}
	}
}

func TestASpanTellsTheDecisionAndLeadsToItsRecordAndItsProposal(t *testing.T) {
	t.Parallel()
	spans := &collector{}
	receiver := httptest.NewServer(spans)
	install := harness.Init(t)
	install.Write("policy/ask.rego", "package interlock.rules.ask\nrequire_approval contains {`id`: `always`, `message`: `ask`} if true\n")
	gate := install.Up(harness.FullMode, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	proposed := gate.Agent.Call("demo", "git_commit", commitTo("fix"))
	gate.Approver.Run("approvals", "approve", proposed.GetActionId(), "--yes").Want(0)
	resumed, err := gate.Agent.SDK().Gate.Resume(t.Context(), &gatev1.ResumeRequest{ActionId: proposed.GetActionId()})
	harness.Must(t, err)
	refused, revision := gate.Agent.Call("nowhere", "git_log", "{}"), gate.Status().GetPolicyRevision()
	gate.Admin.Run("audit", "export").Want(0, proposed.GetTraceId(), resumed.GetTraceId(), refused.GetTraceId())
	gate.Stop().Want(0, "trace_id="+proposed.GetTraceId(), "trace_id="+resumed.GetTraceId(), "trace_id="+refused.GetTraceId())
	receiver.Close()

	rootOf := func(answer *gatev1.ProposeResponse, want map[string]string) (root *tracev1.Span) {
		for _, span := range spans.trace(t, answer.GetTraceId()) {
			if len(span.GetParentSpanId()) == 0 {
				root = span
			}
		}
		got := map[string]string{}
		for _, attribute := range root.GetAttributes() {
			got[attribute.GetKey()] = attribute.GetValue().GetStringValue()
			for _, item := range attribute.GetValue().GetArrayValue().GetValues() {
				got[attribute.GetKey()] += item.GetStringValue()
			}
		}
		for key, value := range want {
			if got[key] != value {
				t.Errorf("%s is %q, want %q", key, got[key], value)
			}
		}
		return root
	}
	first := rootOf(proposed, map[string]string{
		"rpc.system.name": "connectrpc", "rpc.method": proposeMethod, "gen_ai.tool.name": "git_commit", "interlock.principal": "agent:demo", "interlock.component": "demo",
		"interlock.outcome": "NEEDS_APPROVAL", "interlock.rules": "always", "interlock.policy_revision": revision, "interlock.action_id": proposed.GetActionId(),
	})
	rootOf(refused, map[string]string{"interlock.code": "UNKNOWN_COMPONENT", "interlock.layer": "component", "interlock.component": ""})
	links := rootOf(resumed, map[string]string{"rpc.system.name": "grpc", "interlock.outcome": "VERIFIED", "gen_ai.tool.name": "git_commit"}).GetLinks()
	if len(links) != 1 || !slices.Equal(links[0].GetSpanId(), first.GetSpanId()) || !slices.Equal(links[0].GetTraceId(), first.GetTraceId()) {
		t.Errorf("the resume links to %v", links)
	}
	if !strings.Contains(string(spans.metrics), "interlock.decisions") {
		t.Error("no metric arrived by OTLP")
	}
}

func TestNoCallWaitsForACollectorThatHangs(t *testing.T) {
	t.Parallel()
	deaf := httptest.NewUnstartedServer(nil) // it takes connections and never answers
	defer deaf.Close()
	// An export would outlast the test, and the queue overflows many times.
	gate := harness.Init(t).Up("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+deaf.Listener.Addr().String(), "OTEL_EXPORTER_OTLP_TIMEOUT=3600000",
		"OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=16", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=4")
	agent := gate.Agent.SDK()
	for range 100 {
		answer, err := agent.Propose(t.Context(), &gatev1.ProposeRequest{Component: "demo", Tool: "git_read_file", ArgsJson: readme})
		harness.Must(t, err)
		wantOutcome(t, answer, gatev1.Outcome_OUTCOME_OK)
	}
	gate.Stop().Want(0)
}
