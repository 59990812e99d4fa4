package mtls_test

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/mtls"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAuthority(t *testing.T) mtls.Authority {
	t.Helper()
	authority := mtls.Authority{Dir: t.TempDir()}
	must(t, authority.Create())
	return authority
}

func issue(t *testing.T, authority mtls.Authority, identity string) *mtls.Keys {
	t.Helper()
	files, err := authority.Issue(rand.Text(), identity)
	must(t, err)
	keys, err := files.Load()
	must(t, err)
	return keys
}

// handshake returns each side's verdict on the other.
func handshake(t *testing.T, server, client *tls.Config) (serverErr, clientErr error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer func() { must(t, dialed.Close()) }()
	accepted, err := listener.Accept()
	must(t, err)
	defer func() { must(t, accepted.Close()) }()

	verdict := make(chan error)
	go func() { verdict <- tls.Server(accepted, server).Handshake() }()
	clientErr = tls.Client(dialed, client).Handshake()
	return <-verdict, clientErr
}

func TestGateAndAdapterAcceptEachOther(t *testing.T) {
	authority := newAuthority(t)
	adapter, gate := issue(t, authority, mtls.Adapter("git")), issue(t, authority, mtls.Gate)
	for _, expected := range []string{mtls.Adapter("git"), ""} {
		if serverErr, clientErr := handshake(t, adapter.ForAdapter(), gate.ForGate(expected)); serverErr != nil || clientErr != nil {
			t.Errorf("expecting %q: %v, %v", expected, serverErr, clientErr)
		}
	}
}

func TestGateRefusesAServerWithAnotherIdentity(t *testing.T) {
	authority := newAuthority(t)
	gate := issue(t, authority, mtls.Gate)
	for name, c := range map[string]struct {
		server   *mtls.Keys
		expected string
	}{
		"another adapter": {issue(t, authority, mtls.Adapter("git2")), mtls.Adapter("git")},
		"another CA":      {issue(t, newAuthority(t), mtls.Adapter("git")), mtls.Adapter("git")},
		"another service": {issue(t, authority, "spiffe://example/web"), ""},
		"a gate":          {gate, ""},
	} {
		if _, clientErr := handshake(t, c.server.ForAdapter(), gate.ForGate(c.expected)); clientErr == nil {
			t.Errorf("the gate accepted %s", name)
		}
	}
}

// An operator's own CA may well issue certificates that are good for both uses,
// and then the identity alone keeps one adapter from calling another.
func TestAdapterRefusesAClientCertificateThatIsNotTheGates(t *testing.T) {
	authority := newAuthority(t)
	adapter := issue(t, authority, mtls.Adapter("git"))
	for _, identities := range [][]string{{mtls.Adapter("other")}, {mtls.Gate + "/x"}, {mtls.Gate, mtls.Adapter("other")}, nil} {
		files, err := authority.IssueForAnyUse(identities)
		must(t, err)
		client, err := files.Load()
		must(t, err)
		if serverErr, _ := handshake(t, adapter.ForAdapter(), client.ForGate("")); serverErr == nil || !strings.Contains(serverErr.Error(), "not the gate") {
			t.Errorf("%v: got %v", identities, serverErr)
		}
	}
}

func TestIssuingNeverReplacesTheCA(t *testing.T) {
	authority := newAuthority(t)
	for _, name := range []string{"ca", "CA", "./ca", "../other"} {
		if _, err := authority.Issue(name, mtls.Adapter(name)); err == nil {
			t.Errorf("%s was issued", name)
		}
	}
}

func TestKeyFileIsPrivate(t *testing.T) {
	files, err := newAuthority(t).Issue("gate", mtls.Gate)
	must(t, err)
	info, err := os.Stat(files.Key)
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestLoadSaysWhichFileIsWrong(t *testing.T) {
	good, err := newAuthority(t).Issue("gate", mtls.Gate)
	must(t, err)
	for want, files := range map[string]mtls.Files{
		"are all needed":                       {Cert: good.Cert, Key: good.Key},
		good.Key + " holds no PEM certificate": {CA: good.Key, Cert: good.Cert, Key: good.Key},
		"load " + good.CA:                      {CA: good.CA, Cert: good.CA, Key: good.Key},
	} {
		if _, err := files.Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReplacedFilesTakeEffectAtTheNextHandshake(t *testing.T) {
	authority := newAuthority(t)
	reissue := func(name, identity string) mtls.Files {
		files, err := authority.Issue(name, identity)
		must(t, err)
		return files
	}
	adapter, err := reissue("adapter", mtls.Adapter("git")).Load()
	must(t, err)
	gate, err := reissue("gate", mtls.Gate).Load()
	must(t, err)
	server, client := adapter.ForAdapter(), gate.ForGate("")
	accepted := func() bool {
		serverErr, clientErr := handshake(t, server, client)
		return serverErr == nil && clientErr == nil
	}
	must(t, authority.Create())
	if accepted() {
		t.Error("certificates of a CA that has been replaced are still accepted")
	}
	reissue("adapter", mtls.Adapter("git"))
	files := reissue("gate", mtls.Gate)
	if !accepted() {
		t.Error("the new certificates are not used")
	}
	must(t, errors.Join(os.WriteFile(files.Key, nil, 0o600), os.WriteFile(files.CA, nil, 0o600)))
	if !accepted() {
		t.Error("half-written files broke the link")
	}
}
