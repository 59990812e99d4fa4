package e2e

import (
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestAComponentTakesCallsOnlyWhilePromoted(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve()
	_, address := install.Adapter("git", "demo")
	closed := func() {
		t.Helper()
		wantRefusal(t, gate.Agent.Call("demo", "git_read_file", readme), gatev1.Code_CODE_UNKNOWN_COMPONENT)
	}
	closed()
	gate.Agent.Run("component", "register", "demo", address).Want(1, "permission denied")
	gate.Admin.Run("component", "register", "demo", address).Want(0)
	closed()
	gate.Approver.Run("component", "promote", "demo").Want(1, "permission denied")
	gate.Admin.Run("component", "promote", "demo").Want(0)
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0, "# Demo")
	gate.Admin.Run("component", "demote", "demo").Want(0)
	closed()
	gate.Admin.Run("audit", "list", "--principal", "user:admin").Want(0, "component.register", "component.promote", "component.demote")
}

func TestAnAdaptersOwnFloorHoldsAgainstAGateInFullMode(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Serve(harness.FullMode)
	_, address := install.Adapter("git", "demo")
	gate.Admin.Run("component", "register", "demo", address).Want(0)
	gate.Admin.Run("component", "promote", "demo").Want(0)
	wantRefusal(t, gate.Agent.Call("demo", "git_commit", commitTo("fix")), gatev1.Code_CODE_WRITE_FLOOR)

	_, address = install.Adapter("git", "demo", harness.FullMode)
	gate.Admin.Run("component", "register", "demo", address).Want(0)
	wantOutcome(t, gate.Agent.Call("demo", "git_commit", commitTo("fix")), gatev1.Outcome_OUTCOME_VERIFIED)
}

func TestPromotionRefusesACredentialThatAnotherComponentClaims(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Serve()
	for _, name := range []string{"one", "two"} {
		addAdapter(install, name, "SHARED")
		_, address := install.Adapter("git", name, "SHARED=a-shared-secret")
		gate.Admin.Run("component", "register", name, address).Want(0)
	}
	gate.Admin.Run("component", "promote", "one").Want(0)
	gate.Admin.Run("component", "promote", "two").Want(1, "one already claims the credential env:SHARED")
	gate.Admin.Run("component", "remove", "one").Want(0)
	gate.Admin.Run("component", "promote", "two").Want(0)
}
