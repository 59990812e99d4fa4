// Package adapterconfig is the format of an adapter's file. Adapters run from
// it; `interlock up` reads it to learn what to start and which secrets to pass on.
package adapterconfig

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/settings"
)

// NamePattern is the form of a component's or an adapter's name.
var NamePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}$`)

// NameRule puts [NamePattern] into words.
const NameRule = "1 to 63 letters, digits, dots, dashes or underscores, starting with a letter or digit"

// The bounds of limits.result_bytes.
const (
	DefaultResultBytes = 64 << 10
	leastResultBytes   = 16 << 10
	mostResultBytes    = 8 << 20
)

// MaxMessageBytes bounds a message between gate and adapter.
const MaxMessageBytes = 32 << 20

// File configures one adapter process.
type File struct {
	// Adapter is the system, such as "git".
	Adapter    string      `yaml:"adapter"`
	Listen     string      `yaml:"listen,omitempty"`
	TLS        mtls.Files  `yaml:"tls,omitempty"`
	Limits     Limits      `yaml:"limits,omitempty"`
	Vault      *Vault      `yaml:"vault,omitempty"`
	Components []Component `yaml:"components"`

	// Source is the whole file, for errors that name a line.
	Source settings.Value `yaml:"-"`
}

// Limits bound what an adapter returns.
type Limits struct {
	ResultBytes int `yaml:"result_bytes"`
}

// Component is one managed system.
type Component struct {
	Name        string      `yaml:"name"`
	Endpoint    string      `yaml:"endpoint"`
	CAFile      string      `yaml:"ca_file,omitempty"`
	Credentials Credentials `yaml:"credentials,omitempty"`
	// Options are particular to the system; its adapter decodes them.
	Options yaml.Node `yaml:"options,omitempty"`
}

// Load reads and checks an adapter's file.
func Load(path string) (*File, error) {
	file := &File{Limits: Limits{ResultBytes: DefaultResultBytes}}
	root, err := settings.Load(path, file)
	if err != nil {
		return nil, err
	}
	file.Source = root
	root.Resolve(&file.TLS.CA, &file.TLS.Cert, &file.TLS.Key)
	switch {
	case !NamePattern.MatchString(file.Adapter):
		return nil, root.At("adapter").Errorf("must name a system, such as git")
	case file.Limits.ResultBytes < leastResultBytes || file.Limits.ResultBytes > mostResultBytes:
		return nil, root.At("limits", "result_bytes").Errorf("must be from %d to %d", leastResultBytes, mostResultBytes)
	case len(file.Components) == 0:
		return nil, root.At("components").Errorf("must list at least one component")
	}
	if file.Vault != nil {
		if err := file.Vault.prepare(root.At("vault"), file.TLS); err != nil {
			return nil, err
		}
	}
	for i := range file.Components {
		if err := file.Components[i].prepare(root.At("components", i), file.Components[:i], file); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// Variables names the environment variables that the file takes secrets from.
func (f *File) Variables() []string {
	var names []string
	if f.Vault != nil && f.Vault.AppRole != nil {
		names = append(names, f.Vault.AppRole.SecretID.Env)
	}
	for _, component := range f.Components {
		for _, credential := range component.Credentials.All() {
			names = append(names, credential.Stored().Env)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (c *Component) prepare(at settings.Value, earlier []Component, file *File) error {
	switch {
	case !NamePattern.MatchString(c.Name):
		return at.At("name").Errorf("must be %s", NameRule)
	case slices.ContainsFunc(earlier, func(other Component) bool { return other.Name == c.Name }):
		return at.At("name").Errorf("%s is listed twice", c.Name)
	case c.Endpoint == "":
		return at.At("endpoint").Errorf("is needed")
	}
	if holdsCredential(c.Endpoint) {
		return at.At("endpoint").Errorf("must not hold a user or password; name their source under credentials")
	}
	at.Resolve(&c.CAFile)
	return c.Credentials.prepare(at.At("credentials"), file)
}

func holdsCredential(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		// An unescaped password is the usual reason, and the adapter's own error would quote it.
		return strings.Contains(endpoint, "://") && strings.Contains(endpoint, "@")
	}
	return parsed.User != nil || parsed.Query().Has("password")
}
