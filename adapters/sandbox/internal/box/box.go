// Package box runs one command within caps, in a container or on the host.
package box

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Caps bound one run. All but Time and OutputKiB need a container.
type Caps struct {
	Time      time.Duration `yaml:"time"`
	CPUTime   time.Duration `yaml:"cpu_time"`
	MemoryMiB int           `yaml:"memory_mib"`
	Processes int           `yaml:"processes"`
	TmpMiB    int           `yaml:"tmp_mib"`
	OutputKiB int           `yaml:"output_kib"`
}

// Mount puts one of the host's files or folders into the box.
type Mount struct {
	Source, Target string
	Writable       bool
	// Hidden puts something empty and unreadable in Source's place.
	Hidden bool
}

// Spec is one run.
type Spec struct {
	Command []string
	// Image is an id.
	Image string
	// Mounts starts with the project, where the command runs.
	Mounts  []Mount
	Network bool
	Caps    Caps
}

// Ending is what ended a run.
type Ending string

// Each ending but Exit, Stop and Lost is a cap.
const (
	Exit    Ending = "exit"
	Time    Ending = "time"
	Memory  Ending = "memory"
	CPUTime Ending = "cpu_time"
	Output  Ending = "output"
	Stop    Ending = "stop"
	Lost    Ending = "lost"
)

func (e Ending) Error() string { return string(e) }

// Outcome is how a run went.
type Outcome struct {
	EndedBy        Ending
	ExitCode       int
	Stdout, Stderr string
}

// Runner is a place to run commands.
type Runner interface {
	// Image checks that commands can run, and returns the id of the named image.
	Image(ctx context.Context, name string) (string, error)
	// Prepare does all that comes before the command's first instruction.
	Prepare(ctx context.Context, spec Spec) (Box, error)
}

// Box is a command that is ready to start.
type Box interface {
	// Holds says, for each cap and wall, what enforces it.
	Holds() []string
	// Run returns once the command has ended. It is killed when ctx ends.
	Run(ctx context.Context) (Outcome, error)
	// Close leaves nothing of the box.
	Close() error
}

// pipeWait is how long a process that has ended may have its output held open.
const pipeWait = time.Second

// supervise runs a process, and calls kill at a cap or a stop. watch, if set,
// reports the caps that only it can see.
func supervise(ctx context.Context, process *exec.Cmd, caps Caps, kill func(), watch func(context.Context) error) (Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, caps.Time, Time)
	defer cancel()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	allowance := &allowance{left: caps.OutputKiB << 10, spent: func() { end(Output) }}
	stdout, stderr := &capture{allowance: allowance}, &capture{allowance: allowance}
	process.Stdout, process.Stderr, process.WaitDelay = stdout, stderr, pipeWait
	if err := process.Start(); err != nil {
		return Outcome{}, err
	}
	defer context.AfterFunc(ctx, kill)()
	if watch != nil {
		go func() { end(watch(ctx)) }()
	}
	_ = process.Wait() // the caller reads the exit code where it can be trusted
	end(Exit)
	ending, known := errors.AsType[Ending](context.Cause(ctx))
	if !known {
		ending = Stop
	}
	return Outcome{EndedBy: ending, Stdout: string(stdout.text), Stderr: string(stderr.text)}, nil
}

// allowance is the output that two streams have left between them.
type allowance struct {
	sync.Mutex
	left  int
	spent func()
}

type capture struct {
	*allowance
	text []byte
}

func (c *capture) Write(text []byte) (int, error) {
	c.Lock()
	defer c.Unlock()
	kept := min(len(text), c.left)
	if c.text, c.left = append(c.text, text[:kept]...), c.left-kept; kept < len(text) {
		c.spent()
	}
	return len(text), nil
}

// janitor is a process that cleans up once a pipe from here closes, as it does
// however this process ends. Every run ends through it.
type janitor struct {
	*exec.Cmd
	pipe io.Closer
}

func startJanitor(env []string, cleanup ...string) (j janitor, err error) {
	j.Cmd = exec.Command("/bin/sh", append([]string{"-c", `read -r _; "$@"`, "interlock-sandbox-janitor"}, cleanup...)...) //nolint:gosec // the shell reads none of the words
	// In a group of its own it outlives a signal to the adapter's.
	j.Env, j.Dir, j.SysProcAttr = env, "/", &syscall.SysProcAttr{Setpgid: true}
	if j.pipe, err = j.StdinPipe(); err != nil {
		return j, err
	}
	return j, j.Start()
}

func (j janitor) release() { _ = j.pipe.Close() }
