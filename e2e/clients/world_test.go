package clients

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

const reviewRule = `# METADATA
# custom:
#   tools: [git_commit]
package interlock.rules.review

require_approval contains {"id": "review", "message": "the branch is reviewed"} if startswith(input.args.branch, "review")
`

// world is replicas on one PostgreSQL, with a repository "demo" and a database "numbers" behind them.
// A commit needs approval if its branch starts with "review".
type world struct {
	install  *harness.Install
	storeURL string
	// Cases kill the first. The second always lives.
	first, second *harness.Gate
	toGit         *testbed.Proxy
	// names are the values of ${NAME} in a case's environment.
	names map[string]string
}

func newWorld(t testing.TB) *world {
	w := &world{install: harness.Init(t), storeURL: testbed.PostgresURL(t)}
	w.install.LetCommitsStand()
	w.install.LiftBudgets()
	w.install.Write("policy/review.rego", reviewRule)
	// The second replica settles the first's action once these have run out.
	w.install.Edit("interlock.yaml", "policy:", "limits: {adapter_time: 3s, verify_time: 2s}\npolicy:")
	w.connectDatabase(t)
	_, git := w.install.Adapter("git", "demo", harness.FullMode)
	_, postgres := w.install.Adapter("postgres", "numbers")
	w.toGit = testbed.NewProxy(t, "//"+git)

	w.second = w.serve()
	for name, address := range map[string]string{"demo": strings.TrimPrefix(w.toGit.URL, "//"), "numbers": postgres} {
		w.second.Admin.Run("component", "register", name, address).Want(0)
		w.second.Admin.Run("component", "promote", name).Want(0)
	}
	w.first = w.serve("--grpc-listen", fmt.Sprint("127.0.0.1:", testbed.FreePort(t)))
	secure := w.serveTLS(t)
	// On a busy machine, the SQL parser takes longer to start than the adapter's time here.
	harness.Await(t, "the first query", func() bool {
		return w.second.Agent.Run("call", "numbers", "postgres_query", `{"sql": "SELECT 1"}`).Code == 0
	})
	w.names = map[string]string{
		"first": w.first.GRPC, "second": w.second.GRPC, "second_url": w.second.URL, "token": w.second.Agent.Token,
		"tls": secure.GRPC, "tls_url": strings.Replace(secure.URL, "http:", "https:", 1),
		"tls_ca": w.install.Path("ports.crt"), "other_ca": w.install.Path("ca/ca.crt"),
	}
	return w
}

func (w *world) connectDatabase(t testing.TB) {
	database := testbed.PostgresURL(t)
	endpoint, err := url.Parse(database)
	harness.Must(t, err)
	role := "reader_" + strings.ToLower(rand.Text()) // roles are shared by the server's databases
	create := fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'secret'; CREATE TABLE big AS SELECT 9007199254740993 AS n; GRANT SELECT ON big TO %[1]s", role)
	harness.Run(t, harness.Command(nil, testbed.Program(t, "psql"), "-XAtc", create, database)).Want(0)
	endpoint.User = url.UserPassword(role, "secret")
	harness.Interlock(t, "connect", "postgres", "numbers", endpoint.String(), "--dir", w.install.Dir).Want(0)
	w.install.Write("adapters/numbers.yaml", w.install.Read("adapters/numbers.yaml")+
		"\ntls: {ca_file: ../ca/ca.crt, cert_file: ../ca/adapter-demo.crt, key_file: ../ca/adapter-demo.key}\n")
}

func (w *world) serve(flags ...string) *harness.Gate {
	command := w.install.ServeCommand(harness.FullMode, "INTERLOCK_DATABASE_URL="+w.storeURL)
	command.Args = append(command.Args, flags...)
	return w.install.ServeWith(command)
}

func (w *world) serveTLS(t testing.TB) *harness.Gate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "gate"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	w.install.Write("ports.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	w.install.Write("ports.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})))
	w.install.Write("tls.yaml", w.install.Read("interlock.yaml")+"\ntls: {cert_file: ports.crt, key_file: ports.key}\n")
	return w.serve("--config", w.install.Path("tls.yaml"))
}

// env sets a client up for the first two replicas, but for the changes.
func (w *world) env(changes map[string]string) (env []string) {
	all := map[string]string{"INTERLOCK_ADDRESS": "${first},${second}", "INTERLOCK_TOKEN": "${token}", "RETRY_SECONDS": "30"}
	maps.Copy(all, changes)
	for name, value := range all {
		env = append(env, name+"="+os.Expand(value, func(name string) string { return w.names[name] }))
	}
	return env
}

func (w *world) restartFirst() {
	w.first.Signal(syscall.SIGKILL)
	w.first.Wait()
	w.first = w.serve("--grpc-listen", w.first.GRPC)
}

// killFirstOnceCommitted kills it between a change and its receipt: as it turns to the adapter to see the new branch.
func (w *world) killFirstOnceCommitted(t testing.TB, branch string) {
	victim, killed := w.first, make(chan struct{})
	kill := sync.OnceFunc(func() {
		victim.Signal(syscall.SIGKILL)
		close(killed)
	})
	watch := func([]byte) bool {
		if _, err := os.Stat(w.install.Path("demo.git/refs/heads/" + branch)); err == nil {
			kill()
		}
		return false
	}
	w.toGit.LoseReply.Store(&watch)
	t.Cleanup(func() {
		w.toGit.LoseReply.Store(nil)
		select {
		case <-killed:
		default:
			t.Error("the replica was never killed")
		}
		w.restartFirst()
	})
}

func (w *world) approve(actionID string) {
	w.second.Approver.Run("approvals", "approve", actionID, "--yes").Want(0)
}
