package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// giveCertificate sets the gate up with a self-signed certificate for loopback.
func giveCertificate(t *testing.T, install *harness.Install) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	install.Write("ports.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	install.Write("ports.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})))
	install.Edit("interlock.yaml", "policy:", "tls: {cert_file: ports.crt, key_file: ports.key}\npolicy:")
	install.CAFile = install.Path("ports.crt")
}

func TestWithACertificateBothPortsSpeakOnlyTLS(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	giveCertificate(t, install)
	gate := install.Up()
	if !strings.HasPrefix(gate.URL, "https://") {
		t.Fatalf("the address is %s", gate.URL)
	}
	read := &gatev1.ProposeRequest{Component: "demo", Tool: "git_read_file", ArgsJson: readme}
	for _, name := range []string{"CLI", "SDK"} { // one for each port
		wantOutcome(t, entrances[name](t, gate, read), gatev1.Outcome_OUTCOME_OK)
	}
	for _, port := range []string{httpPort(gate), gate.GRPC} {
		gate.Agent.Run("status", "--address", "http://"+port).Want(1, "unavailable")
		gate.Agent.Run("status", "--address", "https://"+port, "--gate-ca-file", install.Path("ca/ca.crt")).Want(1, "certificate")
	}
}

func TestPlainTextIsRefusedOffLoopback(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	for _, flag := range []string{"--listen", "--grpc-listen"} {
		for _, command := range []*exec.Cmd{install.UpCommand(), install.ServeCommand()} {
			command.Args = append(command.Args, flag, "0.0.0.0:0")
			harness.Run(t, command).Want(1, "is not a loopback address", "ended_by_proxy")
		}
	}
}
