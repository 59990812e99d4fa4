package adapterconfig

import (
	"cmp"
	"strings"
	"time"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/settings"
)

// Vault says where Vault is, and how to sign in: by one of AppRole, Kubernetes and TokenFile.
type Vault struct {
	Address     string       `yaml:"address"`
	Namespace   string       `yaml:"namespace,omitempty"`
	CAFile      string       `yaml:"ca_file,omitempty"`
	AppRole     *AppRole     `yaml:"approle,omitempty"`
	Kubernetes  *Kubernetes  `yaml:"kubernetes,omitempty"`
	TokenFile   string       `yaml:"token_file,omitempty"`
	Certificate *Certificate `yaml:"certificate,omitempty"`
}

// AppRole signs in with a role id and a secret id.
type AppRole struct {
	Mount    string   `yaml:"mount,omitempty"`
	RoleID   string   `yaml:"role_id"`
	SecretID SecretID `yaml:"secret_id"`
}

// SecretID is kept in one of Env and File.
type SecretID struct {
	Env  string `yaml:"env,omitempty"`
	File string `yaml:"file,omitempty"`
}

// Kubernetes signs in with a service account's token.
type Kubernetes struct {
	Mount     string `yaml:"mount,omitempty"`
	Role      string `yaml:"role"`
	TokenFile string `yaml:"token_file"`
}

// Certificate has Vault's PKI engine issue the adapter's own certificate.
type Certificate struct {
	Path string `yaml:"path"`
	// Name ends the adapter's identity.
	Name string        `yaml:"name"`
	TTL  time.Duration `yaml:"ttl,omitempty"`
}

// root begins each reference. Vault takes a namespace as the start of a path, so this does too.
func (v *Vault) root() string { return strings.TrimSuffix(v.Address+"/"+v.Namespace, "/") + "/" }

func (v *Vault) prepare(at settings.Value, tls mtls.Files) error {
	if err := cleanAddress(at.At("address"), &v.Address); err != nil {
		return err
	}
	if v.Namespace != "" {
		if err := cleanPath(at.At("namespace"), &v.Namespace); err != nil {
			return err
		}
		if first, rest, _ := strings.Cut(v.Namespace, "/"); first == "root" {
			v.Namespace = rest
		}
	}
	at.Resolve(&v.CAFile, &v.TokenFile)
	if !exactlyOne(v.AppRole != nil, v.Kubernetes != nil, v.TokenFile != "") {
		return at.Errorf("takes exactly one of approle, kubernetes and token_file")
	}
	return cmp.Or(v.AppRole.prepare(at.At("approle")), v.Kubernetes.prepare(at.At("kubernetes")), v.Certificate.prepare(at.At("certificate"), tls))
}

func (a *AppRole) prepare(at settings.Value) error {
	switch {
	case a == nil:
		return nil
	case a.RoleID == "":
		return at.At("role_id").Errorf("is needed")
	case !exactlyOne(a.SecretID.Env != "", a.SecretID.File != ""):
		return at.At("secret_id").Errorf("takes exactly one of env and file")
	case a.SecretID.Env != "" && !variableName.MatchString(a.SecretID.Env):
		return at.At("secret_id", "env").Errorf("takes the name of a variable, without $")
	}
	at.Resolve(&a.SecretID.File)
	a.Mount = cmp.Or(a.Mount, "approle")
	return cleanPath(at.At("mount"), &a.Mount)
}

func (k *Kubernetes) prepare(at settings.Value) error {
	switch {
	case k == nil:
		return nil
	case k.Role == "":
		return at.At("role").Errorf("is needed")
	case k.TokenFile == "":
		return at.At("token_file").Errorf("is needed, such as /var/run/secrets/kubernetes.io/serviceaccount/token")
	}
	at.Resolve(&k.TokenFile)
	k.Mount = cmp.Or(k.Mount, "kubernetes")
	return cleanPath(at.At("mount"), &k.Mount)
}

func (c *Certificate) prepare(at settings.Value, tls mtls.Files) error {
	switch {
	case c == nil:
		return nil
	case tls.Cert != "" || tls.Key != "":
		return at.Errorf("takes the place of tls.cert_file and tls.key_file; leave out one or the other")
	case !NamePattern.MatchString(c.Name):
		return at.At("name").Errorf("must be %s", NameRule)
	case c.TTL != 0 && c.TTL < time.Second:
		return at.At("ttl").Errorf("must be at least 1s")
	}
	return cleanPath(at.At("path"), &c.Path)
}
