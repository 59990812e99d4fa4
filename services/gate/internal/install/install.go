// Package install lays out and extends the folder of a one-machine install.
package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/config"
)

// Dir is an install's folder.
type Dir string

// Path returns a path within the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Config reads the gate's settings.
func (d Dir) Config() (*config.Config, error) {
	c, err := config.Load(d.Path(config.FileName))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; make an install with `interlock init`", d, config.FileName)
	}
	return c, err
}

// Authority is the install's local CA.
func (d Dir) Authority() mtls.Authority { return mtls.Authority{Dir: d.Path("ca")} }

// AdapterFiles returns the path of each adapter's file, by the adapter's name.
func (d Dir) AdapterFiles() (map[string]string, error) {
	entries, err := os.ReadDir(d.Path("adapters"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	files := map[string]string{}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || !slices.Contains([]string{".yaml", ".yml"}, extension) {
			continue
		}
		name, path := strings.TrimSuffix(entry.Name(), extension), d.Path("adapters", entry.Name())
		if files[name] != "" {
			return nil, fmt.Errorf("%s and %s name the same adapter; keep one", files[name], path)
		}
		files[name] = path
	}
	return files, nil
}

// AdapterProgram finds interlock-SYSTEM beside this program, or else on PATH.
func AdapterProgram(system string) (string, error) {
	name := "interlock-" + system
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("the program %s is neither beside interlock nor on PATH", name)
	}
	return path, nil
}

// runAdapter leaves whatever is about a system to its adapter, so that this
// program links no system's SDK.
func runAdapter(ctx context.Context, system string, args ...string) (string, error) {
	program, err := AdapterProgram(system)
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, args...).Output() //nolint:gosec // our own program, and no shell
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(bytes.TrimSpace(output)), err
}

// WriteFile replaces a file in one step, so that no reader sees half of it.
func WriteFile(path string, content []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".interlock-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name()) //nolint:errcheck // gone already after the rename
	_, err = temporary.Write(content)
	if old, statErr := os.Stat(path); statErr == nil {
		err = errors.Join(err, temporary.Chmod(old.Mode()))
	}
	if err := errors.Join(err, temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
