package harness

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/interlock/interlock/internal/testbed"
)

// shownBytes is how much of the end of a log is shown when a test fails.
const shownBytes = 4 << 10

// Process is a running program. It is stopped when its test ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

// Run runs a command to its end.
func Run(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	return start(t, command).Wait()
}

// Start starts a server, whose log is shown if the test fails.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := start(t, command)
	t.Cleanup(func() {
		if p.Stop(); t.Failed() {
			log := p.Log()
			t.Logf("%s\n%s", command, log[max(0, len(log)-shownBytes):])
		}
	})
	return p
}

func start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr = &p.stdout, &p.stderr
	Must(t, command.Start())
	go func() {
		defer close(p.ended)
		_ = command.Wait() // the exit code tells the same
	}()
	return p
}

// Wait returns once the program has ended, and so has each child that shares its output.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.Signal(syscall.SIGKILL)
		p.t.Fatalf("%s, or a child of it, did not end\n%s", p.command, p.Log())
	}
	return Result{p.t, p.command.String(), p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// PID is the program's process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal does nothing if the program has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Stop asks the program to end, and waits.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Log is all that the program has written so far.
func (p *Process) Log() string { return p.stdout.String() + p.stderr.String() }

// AwaitLog waits for a pattern in the log, and returns the match and its groups.
func (p *Process) AwaitLog(pattern string) (match []string) {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	Await(p.t, pattern+" in the log", func() bool {
		select {
		case <-p.ended:
			if !expression.MatchString(p.Log()) {
				p.t.Fatalf("%s ended without logging %s", p.command, pattern)
			}
		default:
		}
		match = expression.FindStringSubmatch(p.Log())
		return match != nil
	})
	return match
}

// Child waits for the child whose command line holds a phrase, and returns its pid.
func (p *Process) Child(phrase string) (pid int) {
	p.t.Helper()
	pgrep := testbed.Program(p.t, "pgrep")
	Await(p.t, "the child "+phrase, func() bool {
		found := Run(p.t, Command(nil, pgrep, "-P", strconv.Itoa(p.command.Process.Pid), "-f", regexp.QuoteMeta(phrase)))
		pid, _ = strconv.Atoi(strings.TrimSpace(found.Stdout))
		return pid > 0
	})
	return pid
}

// KillChild ends a child with SIGKILL, and returns once its parent has collected it.
func (p *Process) KillChild(phrase string) {
	p.t.Helper()
	pid := p.Child(phrase)
	Must(p.t, syscall.Kill(pid, syscall.SIGKILL))
	Await(p.t, "the end of "+phrase, func() bool { return syscall.Kill(pid, 0) != nil })
}

// Ended also holds for an orphan that has ended, and that nobody collects.
func Ended(t testing.TB, pid int) bool {
	t.Helper()
	state := strings.TrimSpace(Run(t, Command(nil, testbed.Program(t, "ps"), "-o", "stat=", "-p", strconv.Itoa(pid))).Stdout)
	return state == "" || state[0] == 'Z'
}

// transcript can be read while a program writes to it.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	const most = 8 << 20 // only a server under load says more
	if len(t.text) > most {
		t.text = append(t.text[:0], t.text[len(t.text)-shownBytes:]...)
	}
	t.text = append(t.text, text...)
	return len(text), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
