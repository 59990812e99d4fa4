package trust_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/cli"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

type certificate struct {
	*tls.Certificate
	file, keyFile string
}

// issue makes a CA if by is nil.
func issue(t *testing.T, by *certificate, name string, life time.Duration) *certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(life), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: by == nil, BasicConstraintsValid: true}
	if uri, err := url.Parse(name); err == nil && uri.Host != "" {
		template.URIs, template.Subject.CommonName = []*url.URL{uri}, "ignored"
	}
	parent, signer := template, any(private)
	if by != nil {
		parent, signer = by.Leaf, by.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	c := &certificate{file: filepath.Join(t.TempDir(), "crt"), keyFile: filepath.Join(t.TempDir(), "key")}
	err = errors.Join(err, keyErr,
		os.WriteFile(c.file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pair, loadErr := tls.LoadX509KeyPair(c.file, c.keyFile)
	if err := errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	c.Certificate = &pair
	return c
}

func TestClientCertificateSignsInOnlyTheAgentsOfItsCA(t *testing.T) {
	t.Parallel()
	mesh, lab, rogue := issue(t, nil, "mesh", time.Hour), issue(t, nil, "lab", time.Hour), issue(t, nil, "mesh", time.Hour)
	server := issue(t, mesh, "gate", time.Hour)
	w := New(t, Options{Policy: botPolicy, Settings: fmt.Sprintf(`tls: {cert_file: %s, key_file: %s}
sign_in:
  client_cas:
    - {name: mesh, ca_file: %s, agents: [{subject: "spiffe://mesh.test/*", principal: "agent:mesh/*", groups: [bots]}]}
    - {name: lab, ca_file: %s, agents: [{subject: probe, principal: "agent:probe"}]}
`, server.file, server.keyFile, mesh.file, lab.file)})
	roots, address := x509.NewCertPool(), strings.Replace(w.URL, "http", "https", 1)
	roots.AddCert(mesh.Leaf)
	connect := func(c *certificate, token string) *client.Client {
		gate, err := client.New(client.Options{Address: w.GRPCAddress, Roots: roots, Certificate: c.Certificate, Token: token})
		w.Must(err)
		t.Cleanup(func() { _ = gate.Close() })
		return gate
	}
	who := func(gate *client.Client) (string, error) {
		status, err := gate.Admin.Status(t.Context(), &adminv1.StatusRequest{})
		return status.GetPrincipal(), err
	}
	fixer := issue(t, mesh, "spiffe://mesh.test/fixer", time.Hour)
	brief := connect(issue(t, lab, "probe", 3*time.Second), "")
	admin, agent := connect(fixer, w.Token(Admin)), connect(fixer, "") // a token comes first
	for gate, want := range map[*client.Client]string{brief: "agent:probe", agent: "agent:mesh/fixer", admin: Admin} {
		if got, err := who(gate); got != want {
			t.Fatalf("want %s, got %q, %v", want, got, err)
		}
	}
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{*fixer.Certificate}}}}
	defer web.CloseIdleConnections()
	answer, _ := post(w, web, address+"/mcp", "", listTools)
	w.Contains(answer, "git_read_file")
	var out strings.Builder
	cli.Run(t.Context(), []string{"status", "--address", address, "--gate-ca-file", mesh.file, "--client-cert-file", fixer.file, "--client-key-file", fixer.keyFile}, nil, &out, &out)
	w.Contains(out.String(), "agent:mesh/fixer")

	for _, c := range []*certificate{issue(t, lab, "spiffe://mesh.test/fixer", time.Hour), issue(t, mesh, "user:admin", time.Hour)} {
		_, err := who(connect(c, ""))
		w.WantError(err, codes.Unauthenticated, "no rule")
	}
	if got, err := who(connect(issue(t, rogue, "spiffe://mesh.test/fixer", time.Hour), "")); err == nil {
		t.Errorf("another CA's certificate signed in as %s", got)
	}
	_, err := who(connect(fixer, "wrong"))
	w.WantError(err, codes.Unauthenticated, "unknown")
	_, err = admin.Admin.RevokeTokens(t.Context(), &adminv1.RevokeTokensRequest{Principal: "agent:mesh/fixer"})
	w.Must(err)
	_, err = who(agent)
	w.WantError(err, codes.Unauthenticated, "revoked")
	w.Eventually("an open connection's certificate expires", func() bool { _, err = who(brief); return err != nil })
	w.WantError(err, codes.Unauthenticated, "expired")
}
