package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/policies"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

const gateSettings = `# The gate's settings. Paths count from this folder.
listen: 127.0.0.1:7400 # HTTP: JSON, gRPC-Web and the CLI
grpc_listen: 127.0.0.1:7401

policy:
  folder: policy
store:
  path: interlock.db

# How the gate proves itself to adapters, and knows them.
adapter_tls:
  ca_file: ca/ca.crt
  cert_file: ca/gate.crt
  key_file: ca/gate.key

# The hashes of the files in tokens/. They count only for a store that has no
# principals yet, and last 90 days from then.
first_tokens:
`

const demoAdapter = `adapter: git
components:
  - name: demo
    endpoint: ../demo.git

# Needed only to run this adapter by hand; "interlock up" supplies its own.
listen: 127.0.0.1:7450
tls:
  ca_file: ../ca/ca.crt
  cert_file: ../ca/adapter-demo.crt
  key_file: ../ca/adapter-demo.key
`

// Init writes a starter install. It overwrites nothing, and leaves nothing behind if it fails.
func (d Dir) Init(ctx context.Context) (err error) {
	names := []string{config.FileName, "interlock.db", "policy", "adapters", "ca", "tokens", "demo.git"}
	for _, name := range names {
		if _, err := os.Lstat(d.Path(name)); err == nil {
			return fmt.Errorf("%s exists already; choose a new or empty folder", d.Path(name))
		}
	}
	defer func() {
		for i := 0; err != nil && i < len(names); i++ {
			_ = os.RemoveAll(d.Path(names[i]))
		}
	}()
	for _, folder := range []string{"adapters", "tokens"} {
		if err := os.MkdirAll(d.Path(folder), 0o700); err != nil {
			return err
		}
	}
	if _, err := runAdapter(ctx, "git", "create-demo", "--", d.Path("demo.git")); err != nil {
		return err
	}
	if err := d.Authority().Create(); err != nil {
		return err
	}
	_, gateErr := d.Authority().Issue("gate", mtls.Gate)
	_, adapterErr := d.IssueAdapterCertificate("demo")
	starter, starterErr := fs.Sub(policies.Starter, "starter")
	errs := []error{audit.CreateKey(d.Path("ca", "audit.key"), d.Path("ca", "audit.pub")), gateErr, adapterErr, starterErr, os.CopyFS(d.Path("policy"), starter), WriteFile(d.Path("adapters", "demo.yaml"), []byte(demoAdapter))}

	settings := []byte(gateSettings)
	for _, token := range [][2]string{{"agent", "agent:demo"}, {"approver", "user:approver"}, {"admin", "user:admin"}} {
		secret, hash := identity.NewSecret()
		settings = fmt.Appendf(settings, "  - {principal: %q, sha256: \"%x\"}\n", token[1], hash)
		errs = append(errs, WriteFile(d.Path("tokens", token[0]), []byte(secret+"\n")))
	}
	return errors.Join(append(errs, WriteFile(d.Path(config.FileName), settings))...)
}

// RenewGateCertificate replaces the certificate that Init gave the gate. One
// that the operator supplied elsewhere is left alone.
func (d Dir) RenewGateCertificate(c *config.Config) error {
	if own, err := filepath.Abs(d.Path("ca", "gate.crt")); err != nil || c.AdapterTLS.Cert != own {
		return err
	}
	_, err := d.Authority().Issue("gate", mtls.Gate)
	return err
}

// IssueAdapterCertificate writes a new certificate for the adapter with this name.
func (d Dir) IssueAdapterCertificate(name string) (mtls.Files, error) {
	return d.Authority().Issue("adapter-"+name, mtls.Adapter(name))
}
