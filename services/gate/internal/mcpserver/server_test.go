package mcpserver_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/internal/tool"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/modelcall"
)

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func connect(w *World, path, principal string) *mcp.ClientSession {
	transport := &mcp.StreamableClientTransport{Endpoint: w.URL + path, HTTPClient: &http.Client{Transport: bearer(w.Token(principal))}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(w.T.Context(), transport, nil)
	w.Must(err)
	w.T.Cleanup(func() { w.Must(session.Close()) })
	return session
}

func listed(w *World, path, principal string) string {
	tools, err := connect(w, path, principal).ListTools(w.T.Context(), nil)
	w.Must(err)
	text, err := json.Marshal(tools)
	w.Must(err)
	return string(text)
}

// call returns whether it is an error, and then all of its text.
func call(w *World, name, arguments string) string {
	w.T.Helper()
	result, err := testbed.CallMCP(w.URL+"/mcp/propose", w.Token(Agent), name, arguments)
	if err != nil {
		w.T.Error(err)
	}
	return fmt.Sprint(result)
}

func actionIn(text string) Answer {
	return Answer{ProposeResponse: &gatev1.ProposeResponse{ActionId: regexp.MustCompile(`"action_id":"(\w+)"`).FindStringSubmatch(text)[1]}}
}

func TestReadEndpointHasNoMutateToolWhateverThePolicySays(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Shop: true, Policy: WithShop(Standing())})
	tools := listed(w, "/mcp", Approver)
	w.Contains(tools, "git_read_file", "postgres_query")
	for _, row := range append(table.Rows(), tool.Row{Name: "action_wait"}) {
		if row.Effect == tool.Read {
			continue
		}
		if _, err := testbed.CallMCP(w.URL+"/mcp", w.Token(Approver), row.Name, Commit("fix", "a", "a").GetArgsJson()); strings.Contains(tools, `"name":"`+row.Name) || !strings.Contains(fmt.Sprint(err), "unknown tool") {
			t.Errorf("%s is there: %v", row.Name, err)
		}
	}
	w.WantApplies(0)
	w.Contains(call(w, "git_commit", Commit("fix", "a", "a").GetArgsJson()), "{false", "VERIFIED")
}

func TestEachCallerSeesOnlyWhatItCanUseAndNothingThatGoverns(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Shop: true, Policy: Standing("  git_delete_branch: {approval: required}\n", "")})
	names := func(text string) string {
		return fmt.Sprint(regexp.MustCompile(`"name":"\w+_\w+"`).FindAllString(text, -1))
	}
	agents := listed(w, "/mcp/propose", Agent)
	w.Contains(agents, `"enum":["demo"]`, `"cacheScope":"private"`, "git_commit", "action_wait")
	if got := names(agents); strings.Contains(got, "postgres") || strings.Contains(got, "delete") || got != names(listed(w, "/mcp/propose", Approver)) {
		t.Errorf("the agent has %s; a person's token must give no more", got)
	}
	if got := names(listed(w, "/mcp/propose", Admin)); got != "[]" {
		t.Errorf("the admin has %s", got)
	}
	_, err := testbed.CallMCP(w.URL+"/mcp", "wrong", "git_log", "")
	w.Contains(fmt.Sprint(err), "401")
}

func TestEveryToolHasAPlainNameAndSchema(t *testing.T) {
	t.Parallel()
	for _, row := range table.Rows() {
		schema, err := modelcall.Schema(row, []string{"a"})
		if err != nil || !regexp.MustCompile(`^[a-z0-9_]{1,64}$`).MatchString("mcp__interlock__"+row.Name) || !strings.HasPrefix(schema, `{"type":"object","properties":{"`) ||
			regexp.MustCompile(`"(anyOf|oneOf|allOf|\$ref)"`).MatchString(schema) {
			t.Errorf("%s: %v %s", row.Name, err, schema)
		}
	}
}

func TestModelsSlipsAreTakenOrNamed(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Shop: true, Policy: WithShop(Standing())})
	for _, c := range [][3]string{
		{"git_branches", ``, `{false [{{"outcome":"OK"`},
		{"git_branches", `null`, `"main"`},
		{"git_log", `{"component": null, "limit": "1", "ref": null, "reason": null}`, "README"},
		{"git_read_file", `{"component": "demo", "path": "README.md"}`, `"notice":"This holds data from a managed system`},
		{"git_commit", `{"dryRun": "true", "idempotencyKey": 7, ` + Commit("fix", "a", "a").GetArgsJson()[1:], "dry run"},
		{"postgres_query", `{"sql": "SELECT $1::bigint", "params": [9007199254740993]}`, "[[9007199254740993]]"},
		{"postgres_write", `{"sql": "DELETE FROM orders WHERE id = 1", "expectRows": "1", "dry_run": true}`, "dry run"},
		{"git_log", `{"limit": "many"}`, `{true [{{"outcome":"REFUSED","code":"INVALID_ARGUMENTS","message":"limit: `},
		{"git_log", `{"branch": "main"}`, "branch: unknown field"},
		{"git_log", `[1]`, "must be a JSON object"},
		{"git_commit", `{"dry_run": "perhaps"}`, "dry_run: is of the wrong type"},
		{"git_commit", `{"dry_run": true, "dryRun": false}`, "given twice"},
		{"git_log", `{"component": "hidden"}`, "UNKNOWN_COMPONENT"},
		{"action_wait", `{"actionId": "nothing", "seconds": "1"}`, "UNKNOWN_ACTION"},
		{"action_wait", ``, "takes action_id"},
	} {
		w.Contains(call(w, c[0], c[1]), c[2])
	}
	w.WantApplies(0)
}

func TestResentCallDoesNotRepeatAChange(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Shop: true, Policy: WithShop(Standing())})
	const adding = `"sql": "UPDATE orders SET status = status || '!' WHERE id = 1"}`
	var resends sync.WaitGroup
	for range 6 {
		resends.Go(func() { call(w, "postgres_write", "{"+adding) })
	}
	resends.Wait()
	w.Contains(call(w, "postgres_write", `{"reason": "other words", `+adding), `"repeated":true`, "Nothing was done just now")
	w.Contains(w.Shop.Text("SELECT status || '.' FROM orders WHERE id = 1"), "bad!.")
	call(w, "postgres_write", `{"idempotency_key": "again", `+adding)
	w.Contains(w.Shop.Text("SELECT status FROM orders WHERE id = 1"), "bad!!")
}

func TestApprovedProposalRunsAndOneThatCameToNothingCanBeMadeAnew(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	arguments := Commit("main", "README.md", "new\n").GetArgsJson()
	wait := func(first string) string {
		return call(w, "action_wait", `{"action_id": "`+actionIn(first).GetActionId()+`"}`)
	}
	first := call(w, "git_commit", arguments)
	w.Contains(first, "{false", "NEEDS_APPROVAL", "call action_wait")
	w.Contains(call(w, "git_commit", arguments), actionIn(first).GetActionId())
	w.Push("main", "README.md", "a colleague's\n")
	w.Must(w.As(Approver).Approve(actionIn(first)))
	w.Contains(wait(first), "{true", "STATE_CHANGED")

	second := call(w, "git_commit", arguments)
	w.Contains(second, "NEEDS_APPROVAL")
	w.Must(w.As(Approver).Approve(actionIn(second)))
	w.Eventually("the gate runs it with no one waiting", func() bool { return w.Git("show", "main:README.md") == "new" })
	w.Contains(wait(second), "VERIFIED")
}

func TestTraceInMetaIsPassedOnAndOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	_, err := connect(w, "/mcp", Agent).CallTool(t.Context(), &mcp.CallToolParams{Name: "git_branches", Meta: mcp.Meta{"traceparent": "00-" + trace + "-00f067aa0ba902b7-01"}})
	w.Must(err)
	w.Contains(fmt.Sprint(w.Records(&adminv1.AuditFilter{Tool: "git_branches"})), trace)

	for _, change := range []func(*http.Request){func(r *http.Request) { r.Header.Set("Origin", "https://other.example") }, func(r *http.Request) { r.Host = "other.example" }} {
		request, err := http.NewRequest(http.MethodPost, w.URL+"/mcp", nil)
		w.Must(err)
		change(request)
		response, err := bearer(w.Token(Agent)).RoundTrip(request)
		w.Must(err)
		w.Must(response.Body.Close())
		w.Contains(response.Status, "403")
	}
}

func TestHugeOrBinaryContentLeavesTheConnectionAlive(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Push("main", "huge.txt", strings.Repeat("a line of text\n", 1<<20))
	w.Push("main", "latin1.txt", "caf\xe9\n")
	session := connect(w, "/mcp", Agent)
	for path, want := range map[string]string{"huge.txt": `"truncated":true`, "latin1.txt": `"outcome":"OK"`, "README.md": "# Demo"} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "git_read_file", Arguments: map[string]any{"path": path}})
		w.Must(err)
		if text := result.Content[0].(*mcp.TextContent).Text; len(text) > 66<<10 || !strings.Contains(text, want) {
			t.Errorf("%s gives %d bytes: %.300s", path, len(text), text)
		}
	}
}

func TestWaitThatRunsOutSaysThatTheWorkGoesOn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	release := w.Adapter.HoldApplies()
	proposed := actionIn(call(w, "git_commit", Commit("fix", "a", "a").GetArgsJson()))
	w.Must(w.As(Approver).Approve(proposed))
	w.Eventually("it is dispatched", func() bool { return w.Adapter.Calls("Apply") == 1 })
	w.Contains(call(w, "action_wait", `{"action_id": "`+proposed.GetActionId()+`", "seconds": 0.01}`), "{false", "IN_PROGRESS", "call action_wait")
	release()
	w.Contains(call(w, "action_wait", `{"action_id": "`+proposed.GetActionId()+`"}`), "VERIFIED")
}
