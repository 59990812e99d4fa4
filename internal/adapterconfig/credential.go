package adapterconfig

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock/interlock/internal/settings"
)

// Credentials are separate, so that reading never needs the right to write.
type Credentials struct {
	Read  *Credential `yaml:"read,omitempty"`
	Write *Credential `yaml:"write,omitempty"`
}

// All returns the credentials that are set.
func (c Credentials) All() []*Credential {
	return slices.DeleteFunc([]*Credential{c.Read, c.Write}, func(c *Credential) bool { return c == nil })
}

// References names all that a component claims, client secrets included.
func (c Credentials) References() (references []string) {
	for _, credential := range c.All() {
		if references = append(references, credential.Reference()); credential.Entra != nil {
			references = append(references, credential.Stored().Reference())
		}
	}
	return references
}

// Credential says where a secret comes from: one of Env, File, Vault and Entra.
type Credential struct {
	Env   string `yaml:"env,omitempty"`
	File  string `yaml:"file,omitempty"`
	Vault string `yaml:"vault,omitempty"`
	Field string `yaml:"field,omitempty"`
	Entra *Entra `yaml:"entra,omitempty"`
	// Request goes to Vault's Kubernetes engine.
	Request map[string]any `yaml:"request,omitempty"`

	vaultRoot string `yaml:"-"`
}

// Stored returns the secret that is the credential or, for Entra, that earns it.
func (c *Credential) Stored() Secret {
	if c.Entra != nil {
		return c.Entra.ClientSecret
	}
	return Secret{c.Env, c.File, c.Vault, c.Field, c.Request, c.vaultRoot}
}

// Reference names the source, and never holds the secret.
func (c *Credential) Reference() string {
	if c.Entra != nil {
		return c.Entra.reference()
	}
	return c.Stored().Reference()
}

// Secret is kept in one of Env, File and Vault.
type Secret struct {
	Env   string `yaml:"env,omitempty"`
	File  string `yaml:"file,omitempty"`
	Vault string `yaml:"vault,omitempty"`
	// Field picks one value of a Vault secret.
	Field string `yaml:"field,omitempty"`
	// Request is set for a secret that Vault issues on a write.
	Request map[string]any `yaml:"-"`

	vaultRoot string `yaml:"-"`
}

// Reference leaves the field out: Vault grants a path whole, so it is claimed whole.
func (s Secret) Reference() string {
	switch {
	case s.Env != "":
		return "env:" + s.Env
	case s.Vault != "":
		return "vault:" + s.vaultRoot + s.Vault
	}
	return "file:" + s.File
}

func (c Credentials) prepare(at settings.Value, file *File) error {
	for i, credential := range []*Credential{c.Read, c.Write} {
		at := at.At([]string{"read", "write"}[i])
		if err := cmp.Or(credential.prepare(at, file.Vault), credential.prepareRequest(at, file.Adapter)); err != nil {
			return err
		}
	}
	return nil
}

// A write to a stored secret would replace it, so only a path of this form ever gets one.
var issuedToken = regexp.MustCompile(`/creds/[^/]+$`)

func (c *Credential) prepareRequest(at settings.Value, system string) error {
	switch {
	case c == nil:
	case system != "kubernetes" || !issuedToken.MatchString(c.Vault) || c.Field != "" || strings.Contains(c.Vault, "/data/"):
		if c.Request != nil {
			return at.At("request").Errorf("goes only with a path of Vault's Kubernetes engine, such as kubernetes/creds/ROLE")
		}
	case c.Request == nil:
		c.Request = map[string]any{}
	}
	return nil
}

func (c *Credential) prepare(at settings.Value, vault *Vault) error {
	switch {
	case c == nil:
		return nil
	case !exactlyOne(c.Env != "", c.File != "", c.Vault != "", c.Entra != nil):
		return at.Errorf("takes exactly one of env, file, vault and entra")
	case c.Entra != nil && c.Field != "":
		return at.At("field").Errorf("goes only with vault")
	case c.Entra != nil:
		return c.Entra.prepare(at.At("entra"), vault)
	}
	secret := c.Stored()
	err := secret.prepare(at, vault)
	c.File, c.Vault, c.vaultRoot = secret.File, secret.Vault, secret.vaultRoot
	return err
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (s *Secret) prepare(at settings.Value, vault *Vault) error {
	switch {
	case !exactlyOne(s.Env != "", s.File != "", s.Vault != ""):
		return at.Errorf("takes exactly one of env, file and vault")
	case s.Env != "" && !variableName.MatchString(s.Env):
		return at.At("env").Errorf("takes the name of a variable, without $")
	case s.Vault == "" && s.Field != "":
		return at.At("field").Errorf("goes only with vault")
	case s.Vault == "":
		at.Resolve(&s.File)
		return nil
	case vault == nil:
		return at.At("vault").Errorf("needs a vault section at the top of the file, with the address and the sign-in")
	}
	s.vaultRoot = vault.root()
	return cleanPath(at.At("vault"), &s.Vault)
}

func exactlyOne(set ...bool) bool {
	first := slices.Index(set, true)
	return first >= 0 && !slices.Contains(set[first+1:], true)
}
