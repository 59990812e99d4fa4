package e2e

import (
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

func TestATokenWorksFromAddUntilRevokeAndIsKeptNowhere(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.Edit(harness.PolicyData, `"agent:demo"`, `"agent:demo", "agent:new"`)
	gate := install.Up()
	gate.Agent.Run("principal", "add", "agent:new").Want(1, "permission denied")
	token := gate.Admin.Run("principal", "add", "agent:new").Text()
	gate.As(token).Run("call", "demo", "git_read_file", readme).Want(0)

	gate.Admin.Run("principal", "revoke", "agent:new").Want(0)
	gate.As(token).Run("call", "demo", "git_read_file", readme).Want(1, "unauthenticated")
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0)
	gate.Admin.Run("audit", "list", "--principal", "user:admin").Want(0, "token.issue", "token.revoke")

	gate.Stop()
	kept := contents(t, install.Dir)
	kept["the log"] = gate.Log()
	for place, text := range kept {
		if strings.Contains(text, token) {
			t.Errorf("%s holds the token", place)
		}
	}
}

func TestARevokedFirstTokenStaysRevokedAfterARestart(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve()
	gate.Admin.Run("principal", "revoke", "agent:demo").Want(0)
	gate.Stop()
	install.Serve().Agent.Run("tools").Want(1, "unauthenticated")
}

func TestAnOperatorWithTheFolderCanIssueAnAdminToken(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve()
	admin := gate.As(harness.Interlock(t, "principal", "add", "user:admin", "--dir", install.Dir).Text())
	harness.Await(t, "the running gate to know the token", func() bool { return admin.Run("principal", "list").Code == 0 })
	admin.Run("audit", "list", "--principal", "system:local").Want(0, "token.issue")
}
