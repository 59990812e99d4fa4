package client_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	if err := runBesideAGate(m); err != nil {
		log.Fatal(err)
	}
}

// runBesideAGate gives the example a starter install, run by the real programs.
func runBesideAGate(m *testing.M) error {
	dir, err := os.MkdirTemp("", "interlock-client-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	program, install := filepath.Join(dir, "interlock"), filepath.Join(dir, "install")
	for _, command := range []*exec.Cmd{exec.Command("make", "-C", "../../..", "build", "BIN="+dir), exec.Command(program, "init", install)} {
		if said, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, said)
		}
	}
	up := exec.Command(program, "up", install, "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0")
	up.Env, up.Stderr = []string{}, os.Stderr
	greeting, err := up.StdoutPipe()
	if err := errors.Join(err, up.Start()); err != nil {
		return err
	}
	defer func() { _, _ = up.Process.Signal(syscall.SIGTERM), up.Wait() }()
	if _, err := bufio.NewReader(greeting).ReadString('\n'); errors.Is(err, io.EOF) {
		return errors.New("interlock up ended before it was ready")
	}
	for variable, file := range map[string]string{"INTERLOCK_ADDRESS": "address", "INTERLOCK_TOKEN": "tokens/agent"} {
		text, err := os.ReadFile(filepath.Join(install, file))
		if err := errors.Join(err, os.Setenv(variable, string(text))); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}
