package kit_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/testbed"
)

func (v *vaulted) program(args ...string) *exec.Cmd {
	program := exec.CommandContext(v.t.Context(), os.Args[0], append(args, "--config", v.configure(v.t, v.section, dynamicPair))...)
	program.Env, program.Stderr = []string{asProgram + "=1", "INTERLOCK_MODE=full"}, v.t.Output()
	return program
}

func TestNeitherATrialNorACheckLeavesALease(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h").withDatabase("1h", "1h")
	authority := mtls.Authority{Dir: t.TempDir()}
	must(t, authority.Create())
	keys, err := authority.Issue("git", mtls.Adapter("git"))
	must(t, err)
	must(t, v.program("--supervised", "--listen", "127.0.0.1:0", "--ca-file", keys.CA, "--cert-file", keys.Cert, "--key-file", keys.Key).Run())
	if logins := v.Audit().Requests["auth/approle/login"]; logins != 0 {
		t.Errorf("the trial signed in %d times", logins)
	}
	must(t, v.program("check").Run())
	if asked := v.Audit().Requests; asked["database/creds/read"] != 1 || asked["database/creds/write"] != 0 || v.leases() != 0 || v.tokens() != 0 {
		t.Errorf("the check left %d leases and %d tokens, and asked %v", v.leases(), v.tokens(), asked)
	}
}

func TestTheAdaptersCertificateComesFromVaultAndIsReplacedLive(t *testing.T) {
	t.Parallel()
	v := newVaulted(t, "1h", "1h")
	v.Write("sys/mounts/pki", testbed.Object{"type": "pki"})
	v.write(t, "ca.crt", v.Write("pki/root/generate/internal", testbed.Object{"common_name": "CA", "key_type": "ec", "ttl": "2h"})["certificate"].(string))
	v.Write("pki/roles/any", testbed.Object{"allowed_uri_sans": "spiffe://interlock/*", "require_cn": false, "key_type": "ec", "ttl": "1h"})
	issued := v.Write("pki/issue/any", testbed.Object{"uri_sans": mtls.Gate})
	v.write(t, "gate.pem", fmt.Sprint(issued["certificate"], "\n", issued["private_key"]))
	gate, err := mtls.Files{CA: v.path("ca.crt"), Cert: v.path("gate.pem"), Key: v.path("gate.pem")}.Load()
	must(t, err)

	v.section += "  certificate: {path: pki/issue/any, name: orders, ttl: 4s}\ntls: {ca_file: ca.crt}\n"
	address := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	program := v.program("--listen", address)
	must(t, program.Start())
	t.Cleanup(func() { _ = program.Wait() }) // the test's context kills it
	config, serials := gate.ForGate(mtls.Adapter("orders")), map[string]bool{}
	config.NextProtos = []string{"h2"}
	await(t, "three certificates", func() bool {
		conn, err := tls.Dial("tcp", address, config)
		if err == nil {
			serials[conn.ConnectionState().PeerCertificates[0].SerialNumber.String()] = true
			_ = conn.Close()
		} else if len(serials) > 0 {
			t.Fatal(err)
		}
		return len(serials) == 3
	})
}
