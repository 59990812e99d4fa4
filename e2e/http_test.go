package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// letRequestsStand lets the agent use a component's routes without asking.
func letRequestsStand(install *harness.Install, component string) {
	install.Edit(harness.PolicyData, "components: [demo]", "components: [demo, "+component+"]")
	install.Edit(harness.PolicyData, `tools: ["git_*"]`, `tools: ["http_*"]`)
	install.Edit(harness.PolicyData, "git_commit: {approval: required}", "http_request: {approval: standing}")
}

func TestTheManualsRoutesChangeRealGitea(t *testing.T) {
	t.Parallel()
	gitea, install := testbed.SharedGitea(t), harness.Init(t)
	repo := gitea.NewUser(t).NewRepo(t)
	endpoint := gitea.URL + "/api/v1/repos/" + repo.FullName
	install.Write("credentials/tracker-read", repo.Owner.NewToken(t, "read:issue"))
	install.Write("credentials/tracker-write", repo.Owner.NewToken(t, "write:issue"))
	install.Write("adapters/tracker.yaml", strings.NewReplacer("https://git.example.com/api/v1/repos/acme/shop", endpoint, "10.20.0.0/16", "127.0.0.1").Replace(codeIn(t, "docs/http.md", "yaml")))
	letRequestsStand(install, "tracker")

	install.Write("credentials/mine", repo.Owner.NewToken(t, "read:issue"))
	connect := []string{"connect", "http", "mine", endpoint, "--dir", install.Dir, "--get", "/issues?state&page", "--check", "/issues"}
	harness.Interlock(t, connect...).Want(1, "nothing was changed", "--allow-address")
	connect = append(connect, "--allow-address", "127.0.0.1")
	harness.Interlock(t, connect...).Want(1, "nothing was changed", "404")
	harness.Interlock(t, append(connect, "--credential-file", install.Path("credentials/mine"))...).Want(0, "Connected mine", "GET /issues succeeds")

	gate := install.Up(harness.FullMode)
	send := func(method, path, body string) *gatev1.ProposeResponse {
		return gate.Agent.Call("tracker", "http_request", fmt.Sprintf(`{"method": %q, "path": %q, "body": %s}`, method, path, body))
	}
	wantIssue := func(title string, comments int) {
		t.Helper()
		var issue struct {
			Title    string
			Comments int
		}
		if repo.API(t, http.MethodGet, "issues/1", nil, &issue); issue.Title != title || issue.Comments != comments {
			t.Fatalf("Gitea has %+v, want %q with %d comments", issue, title, comments)
		}
	}
	wantOutcome(t, send("POST", "/issues", `{"title": "Disk is full"}`), gatev1.Outcome_OUTCOME_VERIFIED)
	edit := send("PATCH", "/issues/1", `{"title": "Disk <db-1> is full"}`)
	wantOutcome(t, edit, gatev1.Outcome_OUTCOME_VERIFIED)
	wantIssue("Disk <db-1> is full", 0)
	gate.Agent.Run("actions", "undo", edit.GetActionId()).Want(0, "VERIFIED")
	wantIssue("Disk is full", 0)
	// Gitea answers 201 to an empty title, and keeps the old one.
	wantOutcome(t, send("PATCH", "/issues/1", `{"title": ""}`), gatev1.Outcome_OUTCOME_REJECTED)
	wantOutcome(t, send("PATCH", "/issues/99", `{"title": "None"}`), gatev1.Outcome_OUTCOME_FAILED)
	wantRefusal(t, send("DELETE", "/issues/1", "null"), gatev1.Code_CODE_OUT_OF_SCOPE)

	comment := send("POST", "/issues/1/comments", `{"body": "On it"}`)
	wantOutcome(t, comment, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL)
	wantIssue("Disk is full", 0)
	gate.Approver.Run("approvals", "show", comment.GetActionId()).Want(0, "send_message", "On it", "bound to no state")
	gate.Approver.Run("approvals", "approve", comment.GetActionId(), "--yes").Want(0)
	gate.Agent.Run("actions", "resume", comment.GetActionId()).Want(4, "UNVERIFIED")
	wantIssue("Disk is full", 1)

	gate.Agent.Run("call", "mine", "http_get", `{"path": "/issues?state=open"}`).Want(0, "Disk is full")
	wantRefusal(t, gate.Agent.Call("mine", "http_get", `{"path": "/issues/%2e%2e/hooks"}`), gatev1.Code_CODE_INVALID_ARGUMENTS)
	wantRefusal(t, gate.Agent.Call("mine", "http_request", `{"method": "POST", "path": "/issues"}`), gatev1.Code_CODE_OUT_OF_SCOPE)
}

func TestABudgetMetersAModelProvider(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"text": "Hello", "usage": {"total_tokens": 30}}`)
	}))
	defer provider.Close()
	install := harness.Init(t)
	install.Write("adapters/model.yaml", fmt.Sprintf(`{adapter: http, components: [{name: model, endpoint: %q, options: {allow_addresses: [127.0.0.1],
  routes: [{method: POST, path: /chat, cost: {reserve: 10, requested: {/max_tokens: 1}, reported: {/usage/total_tokens: 1}}}]}}]}`, provider.URL))
	letRequestsStand(install, "model")
	install.Edit(harness.PolicyData, "mutations: 200", "cost: 100")
	gate := install.Up(harness.FullMode)
	chat := func(tokens int) harness.Result {
		return gate.Agent.Run("call", "model", "http_request", fmt.Sprintf(`{"method": "POST", "path": "/chat", "body": {"max_tokens": %d}}`, tokens))
	}
	// Each reserves 60, so the second fits only because the first came to 30.
	chat(50).Want(4, "UNVERIFIED", "Hello", "Cost")
	chat(50).Want(4, "UNVERIFIED")
	chat(50).Want(2, "BUDGET", "100 in cost")
	gate.Admin.Run("stop", "--reason", "test").Want(0)
	chat(30).Want(2, "STOPPED")
	gate.Admin.Run("rearm", "--reason", "test").Want(0)
	if chat(30).Want(4, "UNVERIFIED"); calls.Load() != 3 {
		t.Errorf("the provider was called %d times, want 3", calls.Load())
	}
}
