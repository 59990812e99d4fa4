package up

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/interlock/interlock/internal/glob"
)

const (
	leastRestartPause = 50 * time.Millisecond
	mostRestartPause  = 5 * time.Second
	// killAfter is more than the gate takes to drain.
	killAfter = 25 * time.Second
	trialTime = 30 * time.Second
)

// child is a process that is started again whenever it ends.
type child struct {
	name    string
	program string
	args    []string
	// variables are patterns for what it gets of the environment, besides the common ones.
	variables glob.Set
	// sockets become its descriptors 3, 4 and so on.
	sockets []net.Listener
	stdout  io.Writer
	// exits hears of each end that wasn't asked for.
	exits chan<- error
	// ended, if set, learns the exit code before the next start.
	ended func(code int)

	cancel context.CancelFunc
	done   chan struct{}

	mu       sync.Mutex
	process  *os.Process
	stdin    io.Writer
	greeting []byte
}

// commonVariables hold no secret of a managed system.
var commonVariables = glob.Set{"INTERLOCK_MODE", "INTERLOCK_LOG_LEVEL", "OTEL_*", "PATH", "TMPDIR", "TZ", "SSL_CERT_*", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GODEBUG"}

func (c *child) start() {
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.Background())
	c.done = make(chan struct{})
	go func() {
		defer close(c.done)
		for pause := leastRestartPause; ctx.Err() == nil; pause = min(2*pause, mostRestartPause) {
			started := time.Now()
			if err := c.runOnce(ctx); ctx.Err() == nil {
				select {
				case c.exits <- fmt.Errorf("%s ended: %w", c.name, err):
				default:
				}
			}
			if time.Since(started) > time.Second {
				pause = leastRestartPause
			}
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	}()
}

func (c *child) stop() {
	c.cancel()
	<-c.done
}

func (c *child) command(ctx context.Context) *exec.Cmd {
	command := exec.CommandContext(ctx, c.program, c.args...) //nolint:gosec // our own program, and no shell
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !commonVariables.Match(name) && !c.variables.Match(name)
	})
	// In a group of its own it misses the terminal's Ctrl-C, and is stopped in order instead.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = killAfter
	return command
}

// try runs the program with no input, so that it ends as soon as it has started.
func (c *child) try(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	if said, err := c.command(ctx).CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not start (%w): %s", c.name, err, bytes.TrimSpace(said))
	}
	return nil
}

func (c *child) runOnce(ctx context.Context) error {
	command := c.command(ctx)
	command.Stdout, command.Stderr = c.stdout, os.Stderr
	for _, socket := range c.sockets {
		file, err := socket.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only a copy of the socket
		command.ExtraFiles = append(command.ExtraFiles, file)
	}
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	c.mu.Lock()
	c.process, c.stdin = command.Process, stdin
	_, _ = stdin.Write(c.greeting) // if it has died already, Wait says so
	c.mu.Unlock()
	err = command.Wait()
	if c.ended != nil {
		c.ended(command.ProcessState.ExitCode())
	}
	return cmp.Or(err, errors.New(command.ProcessState.String()))
}

// tell writes to the process's input, now and after each restart.
func (c *child) tell(message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.greeting = message; c.stdin != nil {
		_, _ = c.stdin.Write(message) // if it has died, its successor is told
	}
}
