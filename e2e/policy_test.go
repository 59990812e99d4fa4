package e2e

import (
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

const noReadme = `# METADATA
# custom:
#   tools: [git_read_file]
package interlock.rules.no_readme

deny contains {"id": "no_readme", "message": "ask a person instead"} if input.args.path == "README.md"
`

func TestAChangedPolicyIsTakenUpWithoutARestart(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Up()
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0)

	install.Write("policy/no_readme.rego", noReadme)
	gate.AwaitPolicy()
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(2, "POLICY", "ask a person instead")

	install.Edit(harness.PolicyData, `"agent:demo"`, `"agent:other"`)
	gate.AwaitPolicy()
	wantRefusal(t, gate.Agent.Call("demo", "git_branches", "{}"), gatev1.Code_CODE_UNKNOWN_COMPONENT)
}

func TestABadPolicyLeavesTheLastGoodOneInForceAcrossARestart(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.Write("policy/no_readme.rego", noReadme)
	gate := install.Up()
	good := gate.Status().GetPolicyRevision()
	const place = "no_readme.rego:6"
	keepsTheGoodOne := func() {
		t.Helper()
		gate.AwaitLog(place)
		if status := gate.Status(); status.GetPolicyRevision() != good || !strings.Contains(status.GetPolicyError(), place) {
			t.Fatalf("the status is %v", status)
		}
		wantRefusal(t, gate.Agent.Call("demo", "git_read_file", readme), gatev1.Code_CODE_POLICY)
	}

	install.Edit("policy/no_readme.rego", "input.args.path", "input.args.pth")
	harness.Interlock(t, "policy", "check", install.Dir).Want(1, place, "pth")
	keepsTheGoodOne()
	gate.Stop()
	gate = install.Up()
	keepsTheGoodOne()

	install.Edit("policy/no_readme.rego", `input.args.pth == "README.md"`, `input.args.path == "other"`)
	gate.AwaitPolicy()
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0)
	gate.Admin.Run("audit", "list").Want(0, "policy.reject")
}
