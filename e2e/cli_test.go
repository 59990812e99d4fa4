package e2e

import (
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

func TestTheExitCodeTellsTheOutcome(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Up(harness.FullMode)
	gate.Agent.Run("call", "demo", "git_read_file", readme).Want(0, "OK", "# Demo")
	gate.Agent.Run("call", "demo", "git_push").Want(2, "REFUSED", "UNKNOWN_TOOL")
	gate.Agent.Run("call", "demo", "git_read_file", `{"pth": "README.md"}`).Want(2, "INVALID_ARGUMENTS", "pth")
	gate.Agent.Run("call", "demo", "git_commit", commitTo("waits")).Want(3, "NEEDS_APPROVAL", "+Hello")
	gate.Agent.Run("call", "demo", "git_read_file", `{"path": "absent.txt"}`).Want(4, "FAILED", "absent.txt")
	gate.As("wrong").Run("call", "demo", "git_read_file", readme).Want(1, "unauthenticated")
	gate.Agent.Run("call", "demo").Want(1, "usage")

	install.LetCommitsStand()
	gate.AwaitPolicy()
	gate.Agent.Run("call", "demo", "git_commit", commitTo("stands")).Want(0, "VERIFIED")
	if branches := install.Git("branch", "--format=%(refname:short)"); branches != "main\nstands" {
		t.Errorf("the branches are %q", branches)
	}
}

func TestArgumentsCanComeFromAFileOrStandardInput(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	gate := install.Up()
	install.Write("args.json", readme)
	gate.Agent.Run("call", "demo", "git_read_file", "@"+install.Path("args.json")).Want(0, "# Demo")
	piped := gate.Agent.Command("call", "demo", "git_read_file", "-")
	piped.Stdin = strings.NewReader(readme)
	harness.Run(t, piped).Want(0, "# Demo")
}

func TestAnActionCanBeFollowedAfterwardsAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Up(harness.FullMode)
	id := gate.Agent.Call("demo", "git_commit", commitTo("fix"), "--key", "once").GetActionId()
	gate.Stop()

	gate = install.Up(harness.FullMode)
	gate.Agent.Run("call", "demo", "git_commit", commitTo("fix"), "--key", "once").Want(0, "VERIFIED", id)
	gate.Agent.Run("actions", "list").Want(0, id)
	gate.Agent.Run("actions", "show", id).Want(0, "VERIFIED", "+Hello")
	gate.Admin.Run("audit", "export", "--action", id).Want(0, `"dispatch"`, `"receipt"`)
	if commits := install.Git("rev-list", "--count", "main..fix"); commits != "1" {
		t.Errorf("git counts %s commits", commits)
	}
}

func TestCompletionOffersCommandsComponentsAndTools(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish"} {
		harness.Interlock(t, "completion", shell).Want(0, "__complete")
	}
	harness.Interlock(t, "__complete", "audit", "").Want(0, "verify")
	agent := harness.Init(t).Up().Agent
	agent.Run("__complete", "call", "").Want(0, "demo\n")
	agent.Run("__complete", "call", "demo", "").Want(0, "git_read_file\n")
}

func TestGateAndAdapterPrintTheSameVersion(t *testing.T) {
	t.Parallel()
	version := strings.TrimPrefix(harness.Interlock(t, "--version").Want(0, "interlock version ").Text(), "interlock ")
	harness.Run(t, harness.Command(nil, harness.Bin("interlock-git"), "--version")).Want(0, "interlock-git "+version)
}
