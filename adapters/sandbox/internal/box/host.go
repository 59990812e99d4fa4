package box

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Host runs commands with no container, and all the rights of the adapter's user.
type Host struct{}

// Image returns nothing: the host has none.
func (Host) Image(context.Context, string) (string, error) { return "", nil }

// Prepare starts a janitor that leads the command's process group, and kills it.
func (Host) Prepare(_ context.Context, spec Spec) (Box, error) {
	process := exec.Command(spec.Command[0], spec.Command[1:]...) //nolint:gosec // a person approves each of these
	if process.Err != nil {
		return nil, process.Err
	}
	j, err := startJanitor([]string{}, "kill", "-KILL", "0")
	if err != nil {
		return nil, err
	}
	process.Dir, process.Env = spec.Mounts[0].Source, []string{"PATH=" + os.Getenv("PATH")}
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: j.Process.Pid}
	return &hostBox{process, j, spec.Caps}, nil
}

type hostBox struct {
	process *exec.Cmd
	janitor janitor
	caps    Caps
}

func (h *hostBox) Holds() []string {
	return []string{
		"walls: NONE, and no cap on processes, memory or CPU; every run is unrestricted_shell",
		fmt.Sprintf("time: %s, by the adapter", h.caps.Time),
		fmt.Sprintf("output: %d KiB, by the adapter", h.caps.OutputKiB),
	}
}

func (h *hostBox) Run(ctx context.Context) (Outcome, error) {
	outcome, err := supervise(ctx, h.process, h.caps, h.janitor.release, nil)
	if err != nil {
		return outcome, err
	}
	outcome.ExitCode = h.process.ProcessState.ExitCode()
	if status, ok := h.process.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		outcome.ExitCode = 128 + int(status.Signal())
	}
	return outcome, nil
}

func (h *hostBox) Close() error {
	h.janitor.release()
	_ = h.janitor.Wait() // it kills itself too
	return nil
}
