package console

import (
	"encoding/json"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// site is a gate with an identity provider, and a browser in which user:on-call has signed in.
type site struct {
	*browser
	install *harness.Install
	gate    *harness.Gate
}

func newSite(t *testing.T, changes ...func(*harness.Install)) site {
	t.Helper()
	provider, install := testbed.OIDC(t), harness.Init(t)
	provider.AddUser("on-call", "sre")
	install.Write("interlock.yaml", install.Read("interlock.yaml")+provider.Settings()+"trace_url: https://traces.example/{trace_id}\n")
	install.Edit(harness.PolicyData, "rights: [approve, captain, stop]", "rights: [approve, audit, captain, rearm, stop]")
	for _, change := range changes {
		change(install)
	}
	s := site{newBrowser(t), install, install.Up(harness.FullMode)}
	s.open(s.gate.URL + "/approvals")
	s.fill("[name=user]", "on-call")
	s.press("Sign in")
	s.sees("Nothing is waiting for you", "Signed in as user:on-call")
	return s
}

// commit proposes a commit of one file, which runs once it is approved.
func (s site) commit(branch, reason, path, content string) *gatev1.ProposeResponse {
	s.t.Helper()
	args, err := json.Marshal(map[string]any{"branch": branch, "message": "Change " + path, "files": []any{map[string]string{"path": path, "content": content}}})
	harness.Must(s.t, err)
	answer, err := s.gate.Agent.SDK().Gate.Propose(s.t.Context(), &gatev1.ProposeRequest{Component: "demo", Tool: "git_commit", ArgsJson: string(args), Reason: reason, RunWhenApproved: true})
	harness.Must(s.t, err)
	if answer.GetOutcome() != gatev1.Outcome_OUTCOME_NEEDS_APPROVAL {
		s.t.Fatalf("want a request for approval, got %v", answer)
	}
	return answer
}

func (s site) wantWaiting(proposed *gatev1.ProposeResponse) {
	s.t.Helper()
	s.open(proposed.GetConsoleUrl())
	s.sees("It needs a person")
}
