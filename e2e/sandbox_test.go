package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func TestACommandIsApprovedRunAndEndedByAStopOrItsAdaptersDeath(t *testing.T) {
	t.Parallel()
	podman, install := testbed.Podman(t), harness.Init(t)
	project := filepath.Join(filepath.Dir(install.Dir), "project")
	harness.Must(t, os.Mkdir(project, 0o700))
	harness.Must(t, os.WriteFile(filepath.Join(project, "build.sh"), []byte("echo compiled; echo 1 >artifact"), 0o600))
	harness.Must(t, os.Chmod(harness.Bin(), 0o755))
	asOwner := func(command *exec.Cmd) *exec.Cmd {
		harness.Must(t, podman.Give(filepath.Dir(filepath.Dir(install.Dir))))
		return podman.Adopt(command)
	}
	run := func(program string, args ...string) harness.Result {
		return harness.Run(t, asOwner(harness.Command(nil, program, args...)))
	}
	connect := func(folder, image string) harness.Result {
		return run(harness.Bin("interlock"), "connect", "sandbox", "build", folder, "--image", image, "--dir", install.Dir)
	}
	connect(install.Path("tokens"), testbed.PodmanImage).Want(1, "Interlock's own")
	connect(project, "localhost/missing").Want(1, "podman pull localhost/missing")
	connect(project, testbed.PodmanImage).Want(0, "no network", "memory: 1024 MiB")
	run(harness.Bin("interlock-sandbox"), "health", "--sandbox", "host", "--config", install.Path("adapters/build.yaml")).Want(0, "walls: NONE")

	install.Edit(harness.PolicyData, "[build], allow: [read]", "[build], allow: [read, mutate]")
	install.Edit(harness.PolicyData, "tools: [sandbox_", "tools: [sandbox_run, sandbox_")
	install.Edit(harness.PolicyData, "lead: {zones: [dev]", "lead: {zones: [dev, build]")
	install.Edit(harness.PolicyData, "mutations:\n", "mutations:\n  sandbox_run: {approval: required}\n")
	gate := install.UpWith(asOwner(install.UpCommand(harness.FullMode)))
	proposed := gate.Agent.Call("build", "sandbox_run", `{"command": ["sh", "build.sh"]}`)
	wantOutcome(t, proposed, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL)
	gate.Approver.Run("approvals", "approve", proposed.GetActionId(), "--yes").Want(0)
	gate.Approver.Run("approvals", "show", proposed.GetActionId()).Want(0, "build.sh")
	gate.Agent.Run("actions", "resume", proposed.GetActionId()).Want(0, "VERIFIED", "compiled", "artifact")

	install.Edit(harness.PolicyData, "sandbox_run: {approval: required}", "sandbox_run: {approval: standing}")
	harness.Must(t, podman.Give(install.Path(harness.PolicyData)))
	gate.AwaitPolicy()
	gate.Agent.Run("call", "build", "sandbox_run", `{"command": ["false"]}`).Want(4, "REJECTED", "exit_code: expected 0, observed 1")

	sleep := fmt.Sprint("sleep 9", gate.PID())
	alive := func() bool { return harness.Run(t, harness.Command(nil, "pgrep", "-xf", sleep)).Code == 0 }
	interrupt := func(ending string, how func()) {
		args := fmt.Sprintf(`{"command": ["sh", "-c", "touch %s; setsid %s & %[2]s"]}`, ending, sleep)
		call := harness.Start(t, gate.Agent.Command("call", "build", "sandbox_run", args, "-o", "json"))
		harness.Await(t, "the command", alive)
		how()
		answer := &gatev1.ProposeResponse{}
		call.Wait().Decode(answer)
		wantOutcome(t, answer, gatev1.Outcome_OUTCOME_UNVERIFIED)
		if seen := answer.GetReceipt().GetObservedJson(); !strings.Contains(seen, `"ended_by":"`+ending) || !strings.Contains(seen, "added "+ending) {
			t.Errorf("the receipt has %s", seen)
		}
		// Podman's own time-out would end the command, but leave its container.
		harness.Await(t, "the box to go", func() bool {
			return !alive() && harness.Run(t, podman.Adopt(harness.Command(nil, "podman", "ps", "--all", "--quiet"))).Text() == ""
		})
	}
	interrupt("lost", func() { gate.KillChild("interlock-sandbox") })
	interrupt("stop", func() { gate.Approver.Run("stop", "--reason", "drill").Want(0) })
}
