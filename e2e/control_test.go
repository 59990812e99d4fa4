package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestStopSurvivesAKill(t *testing.T) {
	t.Parallel()
	gate := harness.Init(t).Up()
	gate.Approver.Run("stop").Want(0)
	gate.KillChild(gateChild)
	wantRefusal(t, gate.Agent.Call("demo", "git_read_file", readme), gatev1.Code_CODE_STOPPED)
	gate.Admin.Run("rearm", "--reason", "a drill").Want(0)
	wantOutcome(t, gate.Agent.Call("demo", "git_read_file", readme), gatev1.Outcome_OUTCOME_OK)
}

func TestUnderUpAPanicBringsTheGateBackWithTheFloorUp(t *testing.T) {
	t.Parallel()
	for name, raise := range map[string]func(*testing.T, *harness.Gate){
		"command": func(_ *testing.T, gate *harness.Gate) { gate.Admin.Run("panic", "--reason", "a drill").Want(0) },
		"signal to the gate": func(t *testing.T, gate *harness.Gate) {
			harness.Must(t, syscall.Kill(gate.Child(gateChild), syscall.SIGUSR1))
		},
		"signal to up": func(_ *testing.T, gate *harness.Gate) { gate.Signal(syscall.SIGUSR1) },
		"signal to up while the gate is dead": func(_ *testing.T, gate *harness.Gate) {
			gate.KillChild(gateChild)
			gate.Signal(syscall.SIGUSR1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			install.LetCommitsStand()
			gate := install.Up(harness.FullMode)
			raise(t, gate)
			harness.Await(t, "a gate with the floor up", func() bool { return strings.Contains(gate.Admin.Run("status").Stdout, "after a panic") })
			wantOutcome(t, gate.Agent.Call("demo", "git_read_file", readme), gatev1.Outcome_OUTCOME_OK)
			harness.Interlock(t, "unlock", "--dir", install.Dir, "--reason", "checked").Want(0)
			wantRefusal(t, gate.Agent.Call("demo", "git_commit", commitTo("fix")), gatev1.Code_CODE_WRITE_FLOOR)
			gate.Stop()
			wantOutcome(t, install.Up(harness.FullMode).Agent.Call("demo", "git_commit", commitTo("fix")), gatev1.Outcome_OUTCOME_VERIFIED)
		})
	}
}

func TestServeEndsWithItsOwnExitCodeAfterAPanic(t *testing.T) {
	t.Parallel()
	gate := harness.Init(t).Serve(harness.FullMode)
	gate.Signal(syscall.SIGUSR1)
	gate.Wait().Want(5, "ended after a panic")
}
