// Package harness runs Interlock's real programs as an operator would, each
// test in a folder and on loopback ports of its own.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var bin string

// Main builds the programs once, and runs the tests. Go's test cache can't see
// their source, so pass -count=1 as `make test` does.
func Main(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if bin, err = os.MkdirTemp("", "interlock-e2e-"); err != nil {
		return err
	}
	defer os.RemoveAll(bin) //nolint:errcheck // a temporary folder
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/interlock/interlock").Output()
	if err != nil {
		return fmt.Errorf("find the source tree: %w", err)
	}
	if output, err := exec.Command("make", "-C", strings.TrimSpace(string(root)), "build", "BIN="+bin).CombinedOutput(); err != nil {
		return fmt.Errorf("make build: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// Bin returns the path of one of the built programs or, given none, of their folder.
func Bin(name ...string) string { return filepath.Join(bin, filepath.Join(name...)) }

// Command gets PATH and env, and nothing else of the developer's environment.
func Command(env []string, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	command.SysProcAttr = endsWithTests()
	return command
}
