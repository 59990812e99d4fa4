package box

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/interlock/interlock/internal/adapterconfig"
)

// Podman runs commands in rootless containers.
type Podman struct {
	// Dir is a private folder for a box's passing files.
	Dir string
}

// engine is what `podman info` says.
type engine struct {
	Host struct {
		CgroupVersion     string
		CgroupControllers []string
		ServiceIsRemote   bool
		Security          struct{ Rootless, SeccompEnabled bool }
	}
}

// controls reports whether Podman would enforce a cap. Without the controller
// it takes the flag, and ignores it.
func (e *engine) controls(controller string) bool {
	return e.Host.CgroupVersion == "v2" && slices.Contains(e.Host.CgroupControllers, controller)
}

func (e *engine) check() error {
	switch {
	case e.Host.ServiceIsRemote:
		return errors.New("this Podman is a client of another machine, where the adapter can't watch a box; run the adapter there")
	case !e.Host.Security.Rootless:
		return errors.New("this Podman is not rootless; run the adapter as an ordinary user who has a range in /etc/subuid")
	case !e.Host.Security.SeccompEnabled:
		return errors.New("this Podman has no seccomp; install a build and a kernel that have it")
	}
	return nil
}

// healthy is kept because asking takes longer than a run. Each box is still checked before it starts.
var healthy atomic.Pointer[engine]

func health(ctx context.Context) (*engine, error) {
	if _, err := exec.LookPath("podman"); err != nil {
		return nil, errors.New("podman is not on PATH; install it (on Debian: podman uidmap catatonit). No command runs on the host unless the mode is host")
	}
	if known := healthy.Load(); known != nil {
		return known, nil
	}
	e := &engine{}
	if err := podmanJSON(ctx, e, "info", "--format=json"); err != nil {
		return nil, fmt.Errorf("%w; make `podman info` work for the adapter's user", err)
	}
	if err := e.check(); err != nil {
		return nil, err
	}
	healthy.Store(e)
	return e, nil
}

// Image never pulls: what runs is what the operator has put there.
func (Podman) Image(ctx context.Context, name string) (string, error) {
	if _, err := health(ctx); err != nil {
		return "", err
	}
	id, err := podman(ctx, "image", "inspect", "--format={{.Id}}", "--", name)
	if err != nil {
		return "", fmt.Errorf("%w; fetch the image as the adapter's user, with `podman pull %s`", err, name)
	}
	return string(bytes.TrimSpace(id)), nil
}

// environment keeps the adapter's secrets from Podman, whatever its settings pass on.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "PATH" && name != "TMPDIR" && !adapterconfig.PodmanVariables.Match(name)
	})
}

func podmanCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "podman", append([]string{"--log-level=error"}, args...)...) //nolint:gosec // no shell reads them
	command.Env, command.Dir, command.WaitDelay = environment(), "/", pipeWait
	return command
}

func podman(ctx context.Context, args ...string) ([]byte, error) {
	output, err := podmanCommand(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	if err != nil {
		return nil, fmt.Errorf("podman %s: %w", args[0], err)
	}
	return output, nil
}

func podmanJSON(ctx context.Context, into any, args ...string) error {
	output, err := podman(ctx, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(output, into)
}
