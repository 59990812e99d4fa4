// Package testbed gives tests the real programs and servers that Interlock
// works with. Only tests import it.
package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var moduleRoot = sync.OnceValues(func() (string, error) {
	return output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/interlock/interlock"))
})

// Root returns the top folder of the source tree.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Program returns the path of a program, which scripts/tool finds or installs.
// If it can't be had the test is skipped, or with CI=true it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := output(exec.Command(filepath.Join(Root(t), "scripts", "tool"), "--path", name)) //nolint:gosec // our own script
	if err != nil {
		leaveOut(t, name, err)
	}
	return path
}

func leaveOut(t testing.TB, name string, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI leaves no suite out: %v", err)
	}
	if err := noteLeftOut(name, err); err != nil {
		t.Fatal(err)
	}
	t.Skipf("left out: %v", err)
}

// noteLeftOut adds to the list that scripts/test prints at the end.
func noteLeftOut(program string, advice error) error {
	list := os.Getenv("INTERLOCK_LEFT_OUT")
	if list == "" {
		return nil
	}
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_APPEND, 0) //nolint:gosec // scripts/test names the file
	if err != nil {
		return err
	}
	suite := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	firstLine, _, _ := strings.Cut(advice.Error(), "\n")
	_, err = fmt.Fprintf(file, "%s needs %s: %s\n", suite, program, firstLine)
	return errors.Join(err, file.Close())
}

// output runs a command. If it fails, the error is what it said.
func output(command *exec.Cmd) (string, error) {
	text, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(bytes.TrimSpace(text)), err
}
