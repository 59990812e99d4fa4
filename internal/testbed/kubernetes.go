package testbed

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlock/interlock/internal/mtls"
)

// Cluster is a real API server, with etcd and the controller manager, on loopback.
// It has no kubelet: a stand-in marks pods ready, and serves their logs.
type Cluster struct {
	URL, CAFile string
	// Tokens has one for each user: admin and writer, who may do anything, and reader, who may read anything.
	Tokens map[string]string

	home   *home
	client *http.Client
	logs   sync.Map // NAMESPACE/POD → text
}

var sharedCluster struct {
	sync.Mutex
	*Cluster
	tried bool
}

// Kubernetes returns the cluster that all tests in this binary share.
func Kubernetes(t testing.TB) *Cluster {
	t.Helper()
	sharedCluster.Lock()
	defer sharedCluster.Unlock()
	if sharedCluster.Cluster == nil {
		etcd, apiserver, controllers := Program(t, "etcd"), Program(t, "kube-apiserver"), Program(t, "kube-controller-manager")
		if sharedCluster.tried {
			t.Fatal("the cluster didn't start for an earlier test")
		}
		sharedCluster.tried = true
		sharedCluster.Cluster = startCluster(t, etcd, apiserver, controllers)
	}
	return sharedCluster.Cluster
}

const auditPolicy = `---
{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: None, users: [admin, "system:apiserver"]}, {level: Metadata}]}`

func startCluster(t testing.TB, etcd, apiserver, controllers string) *Cluster {
	t.Helper()
	home, err := newHome("/bin/sh", "-c", `xargs kill -9 < pids`)
	must(t, err)
	port, store, peer := FreePort(t), fmt.Sprint("http://127.0.0.1:", FreePort(t)), fmt.Sprint("http://127.0.0.1:", FreePort(t))
	c := &Cluster{URL: fmt.Sprint("https://127.0.0.1:", port), CAFile: filepath.Join(home.dir, "certs", "apiserver.crt"), Tokens: map[string]string{}, home: home}
	var users, pids string
	for user, group := range map[string]string{"admin": "system:masters", "writer": "system:masters", "reader": "readers"} {
		c.Tokens[user] = rand.Text()
		users += fmt.Sprintf("%s,%s,%[2]s,%s\n", c.Tokens[user], user, group)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	write := func(name, text string) {
		path := filepath.Join(home.dir, name)
		must(t, errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path)))
	}
	write("users.csv", users)
	write("audit.yaml", auditPolicy)
	write("accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write("kubeconfig", fmt.Sprintf(`---
{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],
  clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}], users: [{name: c, user: {token: %q}}]}`, c.URL, c.CAFile, c.Tokens["admin"]))
	ended := make(chan string, 3)
	start := func(program, flags string) {
		command := home.command(program, strings.Fields(flags)...)
		log, err := os.Create(filepath.Join(home.dir, filepath.Base(program)+".log"))
		must(t, err)
		command.Stderr, command.Env = log, append(command.Env, "GOGC=300")
		must(t, errors.Join(command.Start(), log.Close()))
		go func() {
			_ = command.Wait() // its log says why
			ended <- log.Name()
		}()
		pids += fmt.Sprintln(command.Process.Pid)
		write("pids", pids)
	}
	start(etcd, fmt.Sprintf("--data-dir=etcd --unsafe-no-fsync --listen-client-urls=%s --advertise-client-urls=%[1]s --listen-peer-urls=%s", store, peer))
	start(apiserver, fmt.Sprintf(`--etcd-servers=%s --secure-port=%d --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
		--cert-dir=certs --token-auth-file=users.csv --authorization-mode=RBAC --allow-privileged --service-cluster-ip-range=10.96.0.0/16
		--service-account-issuer=https://cluster.test --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
		--kubelet-preferred-address-types=InternalIP --audit-policy-file=audit.yaml --audit-log-path=audit.log`, store, port))
	Eventually(t, "the API server is ready", func() bool {
		select {
		case log := <-ended:
			text, _ := os.ReadFile(log) //nolint:gosec // our own file
			t.Fatalf("%s ends with:\n%s", log, text[max(0, len(text)-2000):])
		default:
		}
		return c.ready()
	})
	start(controllers, `--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --service-account-private-key-file=accounts.key
		--root-ca-file=certs/apiserver.crt --flex-volume-plugin-dir=plugins --kube-api-qps=1000 --kube-api-burst=1000
		--controllers=deployment,replicaset,statefulset,daemonset,serviceaccount,namespace,garbagecollector,clusterrole-aggregation,pvc-protection`)
	c.Apply(t, "", `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: readers}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: readers},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: readers}, subjects: [{kind: Group, name: readers}]}`)
	c.startKubelet(t)
	return c
}

func (c *Cluster) ready() bool {
	roots, err := mtls.LoadRoots(c.CAFile)
	if err != nil {
		return false
	}
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	status, _ := c.Send("admin", http.MethodGet, "/readyz", "", "")
	return status == http.StatusOK
}

// Kubeconfig is the path of the admin's, for kubectl.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.home.dir, "kubeconfig") }

// Eventually waits for a condition. Its bound only turns a hang into a failure.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
