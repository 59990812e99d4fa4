package install

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/interlock/interlock/internal/adapterconfig"
)

// Readers are who may read a new component, and where. No namespaces stands for all.
type Readers struct{ Subjects, Namespaces []string }

// Connect adds a component that the given subjects may read and nobody may
// change. It tests the component and the new policy before it changes
// anything, and returns what the test found.
func (d Dir) Connect(ctx context.Context, system string, component adapterconfig.Component, readers Readers) (string, error) {
	c, err := d.Config()
	if err != nil {
		return "", err
	}
	if err := d.checkUnclaimed(component); err != nil {
		return "", err
	}
	if c.Policy.URL != "" {
		return "", fmt.Errorf("this install takes its policy from %s, where connect can't add a grant; run it on a scratch install, and copy the adapter's file and the grants", c.Policy.URL)
	}
	folder := c.PolicyFolder()
	data, err := withReadGrant(ctx, folder, system, component.Name, readers)
	if err != nil {
		return "", err
	}

	var file bytes.Buffer
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	if err := encoder.Encode(adapterconfig.File{Adapter: system, Components: []adapterconfig.Component{component}}); err != nil {
		return "", err
	}
	if err := os.MkdirAll(d.Path("adapters"), 0o700); err != nil {
		return "", err
	}
	trial := d.Path("adapters", "."+component.Name+".yaml") // hidden, so that a running `up` leaves it alone
	if err := WriteFile(trial, file.Bytes()); err != nil {
		return "", err
	}
	defer os.Remove(trial) //nolint:errcheck // gone already after the rename
	found, err := runAdapter(ctx, system, "check", "--config", trial)
	if err != nil {
		return "", fmt.Errorf("nothing was changed, because the test failed: %w", err)
	}
	if err := WriteFile(filepath.Join(folder.Path, "data.yaml"), data); err != nil {
		return "", err
	}
	return found, os.Rename(trial, d.Path("adapters", component.Name+".yaml"))
}

// checkUnclaimed finds now what would keep the component from being promoted later.
func (d Dir) checkUnclaimed(component adapterconfig.Component) error {
	if !adapterconfig.NamePattern.MatchString(component.Name) {
		return fmt.Errorf("a component's name is %s", adapterconfig.NameRule)
	}
	paths, err := d.AdapterFiles()
	if err != nil {
		return err
	}
	if path := paths[component.Name]; path != "" {
		return fmt.Errorf("%s exists already; choose another name", path)
	}
	for _, path := range paths {
		file, err := adapterconfig.Load(path)
		if err != nil {
			return err
		}
		for _, other := range file.Components {
			if other.Name == component.Name {
				return fmt.Errorf("%s has a component %s already; choose another name", path, other.Name)
			}
			for _, credential := range component.Credentials.All() {
				if slices.ContainsFunc(other.Credentials.All(), func(c *adapterconfig.Credential) bool { return c.Reference() == credential.Reference() }) {
					return fmt.Errorf("the component %s already claims the credential %s; give each its own", other.Name, credential.Reference())
				}
			}
		}
	}
	return nil
}

// KeepCredential writes a component's read credential to a new file that only its owner can read.
func (d Dir) KeepCredential(component, value string) (path string, _ error) {
	if _, err := d.Config(); err != nil {
		return "", err
	}
	if err := d.checkUnclaimed(adapterconfig.Component{Name: component}); err != nil {
		return "", err
	}
	path = d.Path("credentials", component+"-read")
	if _, err := os.Lstat(path); err == nil {
		return "", fmt.Errorf("%s exists already; remove it, or choose another name", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, WriteFile(path, []byte(value+"\n"))
}
