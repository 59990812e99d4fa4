package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

const anyPorts = "--listen " + harness.AnyPort + " --grpc-listen " + harness.AnyPort

// makeCommand leaves out the build step, which the harness ran.
func makeCommand(t *testing.T, args ...string) *exec.Cmd {
	return harness.Command(nil, "make", append([]string{"-C", testbed.Root(t), "--assume-old=build", "BIN=" + harness.Bin()}, args...)...)
}

func TestMakeRunServesAndItsPrintedCommandsWork(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "with a space")
	for range 2 { // the second time there is an install already
		run := harness.Start(t, makeCommand(t, "run", "DIR="+dir, "UP_FLAGS="+anyPorts))
		printed := run.AwaitLog(`try:\n\n((?:  .*\n)+)\n`)[1]
		pasted := harness.Run(t, harness.Command(nil, "sh", "-c", printed)).Want(0, "git_grep", "# Demo", "WRITE_FLOOR", "component.promote")
		if pasted.Stderr != "" {
			t.Errorf("a printed command complained: %s", pasted.Stderr)
		}
		run.Stop()
	}
}

func TestMakeInstallGivesProgramsThatFindEachOther(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	harness.Run(t, makeCommand(t, "install", "PREFIX="+prefix)).Want(0)
	// init needs interlock-git, and has no PATH to find it on.
	harness.Run(t, harness.Command([]string{"PATH="}, filepath.Join(prefix, "bin", "interlock"), "init", t.TempDir())).Want(0, "starter install")
}
