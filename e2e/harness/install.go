package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/testbed"
)

const (
	// FullMode is the variable that lowers a server's write floor.
	FullMode = "INTERLOCK_MODE=full"
	// AnyPort is a free port on loopback.
	AnyPort = "127.0.0.1:0"
	// PolicyData is the path of data.yaml in an install.
	PolicyData = "policy/data.yaml"
)

// Install is a folder that `interlock init` wrote.
type Install struct {
	t   testing.TB
	Dir string
	// CAFile is what clients verify the gate with, once a test has given it a certificate.
	CAFile string
}

// Init writes a fresh install.
func Init(t testing.TB) *Install {
	t.Helper()
	in := &Install{t: t, Dir: filepath.Join(t.TempDir(), "install")}
	Interlock(t, "init", in.Dir).Want(0)
	return in
}

// Interlock runs a command that needs no gate.
func Interlock(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, Command(nil, Bin("interlock"), args...))
}

// Git runs real git in a folder, and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	args = append([]string{"-C", dir, "-c", "user.name=Ann", "-c", "user.email=ann@example.com"}, args...)
	return Run(t, Command([]string{"GIT_CONFIG_NOSYSTEM=1"}, testbed.Program(t, "git"), args...)).Text()
}

// Git runs real git in the demo repository.
func (in *Install) Git(args ...string) string {
	in.t.Helper()
	return Git(in.t, in.Path("demo.git"), args...)
}

// Path returns the path of a file in the install.
func (in *Install) Path(name string) string { return filepath.Join(in.Dir, name) }

// Read returns a file's text.
func (in *Install) Read(name string) string {
	in.t.Helper()
	text, err := os.ReadFile(in.Path(name))
	Must(in.t, err)
	return string(text)
}

// Write replaces a file in one step, so that a running gate never sees half of it.
func (in *Install) Write(name, text string) {
	in.t.Helper()
	Must(in.t, os.MkdirAll(filepath.Dir(in.Path(name)), 0o700))
	Must(in.t, os.WriteFile(in.Path(".draft"), []byte(text), 0o600))
	Must(in.t, os.Rename(in.Path(".draft"), in.Path(name)))
}

// Edit replaces the first occurrence of a phrase, which must be there.
func (in *Install) Edit(name, phrase, replacement string) {
	in.t.Helper()
	before, after, found := strings.Cut(in.Read(name), phrase)
	if !found {
		in.t.Fatalf("%s has no %q", name, phrase)
	}
	in.Write(name, before+replacement+after)
}

// LetCommitsStand changes the starter policy, so that git_commit needs no approval.
func (in *Install) LetCommitsStand() {
	in.t.Helper()
	in.Edit(PolicyData, "git_commit: {approval: required}", "git_commit: {approval: standing}")
}

// LiftBudgets keeps the starter policy's budgets from ending a load test.
func (in *Install) LiftBudgets() {
	in.t.Helper()
	in.Edit(PolicyData, `subjects: ["agent:*"]`, `subjects: ["agent:nobody"]`)
}

// UpCommand is `interlock up` on free ports.
func (in *Install) UpCommand(env ...string) *exec.Cmd {
	return Command(env, Bin("interlock"), "up", in.Dir, "--listen", AnyPort, "--grpc-listen", AnyPort)
}

// ServeCommand is `interlock serve` on free ports.
func (in *Install) ServeCommand(env ...string) *exec.Cmd {
	return Command(env, Bin("interlock"), "serve", "--config", in.Path("interlock.yaml"), "--listen", AnyPort, "--grpc-listen", AnyPort)
}

// AdapterCommand is a system's adapter for adapters/NAME.yaml, on a free port.
func (in *Install) AdapterCommand(system, name string, env ...string) *exec.Cmd {
	return Command(env, Bin("interlock-"+system), "--config", in.Path("adapters/"+name+".yaml"), "--listen", AnyPort)
}

// Up starts the gate and its adapters, and returns when they are ready.
func (in *Install) Up(env ...string) *Gate {
	in.t.Helper()
	return in.UpWith(in.UpCommand(env...))
}

// UpWith is Up with a command that the caller has added to.
func (in *Install) UpWith(command *exec.Cmd) *Gate {
	in.t.Helper()
	p := Start(in.t, command)
	p.AwaitLog("Interlock is ready")
	return in.gate(p, strings.TrimSpace(in.Read("address")), strings.TrimSpace(in.Read("grpc-address")))
}

// Serve starts a gate with no adapter, in plain text.
func (in *Install) Serve(env ...string) *Gate {
	in.t.Helper()
	return in.ServeWith(in.ServeCommand(env...))
}

// ServeWith is Serve with a command that the caller has added to.
func (in *Install) ServeWith(command *exec.Cmd) *Gate {
	in.t.Helper()
	p := Start(in.t, command)
	ports := p.AwaitLog(`msg=serving .*http=(\S+) grpc=(\S+) `)
	return in.gate(p, "http://"+ports[1], ports[2])
}

// Adapter starts an adapter by hand, and returns it with its address.
func (in *Install) Adapter(system, name string, env ...string) (*Process, string) {
	in.t.Helper()
	p := Start(in.t, in.AdapterCommand(system, name, env...))
	return p, p.AwaitLog(`msg=serving .*address=(\S+) `)[1]
}
