package testbed

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// nobody runs servers when the tests run as root, which servers refuse.
const nobody = 65534

// home is a server's temporary folder. A janitor process stops the server and
// removes the folder once a pipe from here closes, as it does however the test
// binary ends.
type home struct {
	dir     string
	janitor *exec.Cmd
	pipe    io.Closer
}

// newHome takes the command that stops the server.
func newHome(stop ...string) (_ *home, err error) {
	h := &home{}
	if h.dir, err = os.MkdirTemp("", "interlock-testbed-"); err != nil {
		return nil, err
	}
	h.janitor = h.command("/bin/sh", append([]string{"-c", `read -r _; "$@"; rm -rf "$0"`, h.dir}, stop...)...)
	if h.pipe, err = h.janitor.StdinPipe(); err != nil {
		return nil, err
	}
	return h, errors.Join(handOver(h.dir), h.janitor.Start())
}

// command runs in the folder, as its owner, with none of the developer's settings.
func (h *home) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...) //nolint:gosec // a server that a test asked for
	command.Dir, command.Env = h.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "LC_ALL=C"}
	// In a group of its own it misses the terminal's Ctrl-C, and so gets to clean up.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

// handOver gives a file to the user who runs servers.
func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (h *home) remove() error { return errors.Join(h.pipe.Close(), h.janitor.Wait()) }
