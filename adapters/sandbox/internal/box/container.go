package box

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// podmanTime bounds a step of Podman's that a stop must not interrupt.
const podmanTime = time.Minute

type container struct {
	spec      Spec
	engine    *engine
	name, dir string
	janitor   janitor
	// first is the box's process 1. The kernel ends all the others with it.
	first *os.Process
	// proc is the box's own /proc.
	proc *os.File
}

// Prepare takes the container as far as its first process, which waits before
// the command. What the kernel says of that process decides whether it may go on.
func (p Podman) Prepare(ctx context.Context, spec Spec) (_ Box, err error) {
	c := &container{spec: spec, name: "interlock-" + strings.ToLower(rand.Text())}
	if c.engine, err = health(ctx); err != nil {
		return nil, err
	}
	c.dir = filepath.Join(p.Dir, c.name)
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	if c.janitor, err = startJanitor(environment(), "podman", "rm", "--force", "--time=0", "--ignore", c.name); err != nil {
		return nil, err
	}
	// Podman leaves debris if it is killed halfway.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), podmanTime)
	defer cancel()
	if err := c.create(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *container) pidFile() string { return filepath.Join(c.dir, "pid") }

func (c *container) create(ctx context.Context) error {
	args, err := c.createArguments()
	if err != nil {
		return err
	}
	for _, step := range [][]string{args, {"init", c.name}} {
		if _, err := podman(ctx, step...); err != nil {
			return err
		}
	}
	text, err := os.ReadFile(c.pidFile())
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	// This holds a pidfd, so a later kill can't reach another process.
	if c.first, err = os.FindProcess(pid); err != nil {
		return err
	}
	if c.proc, err = os.Open(fmt.Sprintf("/proc/%d/root/proc", pid)); err != nil {
		return fmt.Errorf("the box's memory and CPU can't be watched: %w", err)
	}
	return verify(pid, c.spec)
}

func (c *container) Run(ctx context.Context) (Outcome, error) {
	// Killing Podman's client would leave the box running, and `podman kill` is slow.
	kill := func() { _ = c.first.Kill() }
	patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.spec.Caps.Time+podmanTime)
	defer cancel()
	outcome, err := supervise(ctx, podmanCommand(patient, "start", "--attach", "--sig-proxy=false", c.name), c.spec.Caps, kill, c.watch)
	if err != nil {
		return outcome, err
	}
	var state struct {
		Status    string
		ExitCode  int
		OOMKilled bool
	}
	if err := podmanJSON(patient, &state, "container", "inspect", "--format={{json .State}}", c.name); err != nil {
		return outcome, err
	}
	switch outcome.ExitCode = state.ExitCode; {
	case state.ExitCode < 0: // Podman's own time-out came first
		outcome.EndedBy, outcome.ExitCode = Time, 128+int(syscall.SIGKILL)
	case outcome.EndedBy != Exit:
	case state.Status != "exited" && state.Status != "stopped":
		return outcome, fmt.Errorf("the container is %s, though Podman has left it: %.500s", state.Status, outcome.Stderr)
	case state.OOMKilled:
		outcome.EndedBy = Memory
	}
	return outcome, nil
}

func (c *container) Close() error {
	if c.first != nil {
		_ = c.first.Kill() // it has usually ended
	}
	if c.proc != nil {
		_ = c.proc.Close()
	}
	c.janitor.release()
	if err := c.janitor.Wait(); err != nil {
		return fmt.Errorf("podman rm %s: %w", c.name, err)
	}
	return os.RemoveAll(c.dir)
}
