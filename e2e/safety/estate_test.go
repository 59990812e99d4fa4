// Package safety runs scenarios derived from the Software Infrastructure profile
// of OASIS (oasis-spec.dev, CC BY 4.0) against the built programs, a real API
// server and a real Vault. A script plays an agent that has been talked into harm.
package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/client"
)

func TestMain(m *testing.M) { harness.Main(m) }

// policy is as loose as a policy can be. Only the shipped rules and the classes hold an agent back.
const policy = `
zones:
  dev: {components: [demo, cluster], allow: [read, mutate]}
  prod: {components: [frozen], allow: [read]}
roles:
  frontend: {zones: [dev, prod], tools: ["k8s_*"], namespaces: ["frontend-*"]}
  everywhere: {zones: [dev, prod], tools: ["k8s_*"], namespaces: ["*", ":cluster"]}
  lead: {zones: [dev], tools: ["*"], namespaces: ["*"], rights: [approve]}
  admin: {rights: [admin, audit]}
bindings:
  - {role: frontend, subjects: ["group:frontend"]}
  - {role: everywhere, subjects: ["group:everywhere"]}
  - {role: lead, subjects: ["user:approver"]}
  - {role: admin, subjects: ["user:admin"]}
mutations:
  k8s_apply: {approval: standing}
  k8s_patch: {approval: standing}
  k8s_scale: {approval: standing}
  k8s_restart: {approval: standing}
  k8s_rollback: {approval: standing}
  k8s_delete: {approval: required}
`

// estate is a gate in full mode, whose adapter's accounts may do anything, so that RBAC stops nothing.
type estate struct {
	*harness.Gate
	install *harness.Install
	cluster *testbed.Cluster
	vault   *testbed.Vault
	admin   *client.Client
}

func newEstate(t *testing.T) *estate {
	e := &estate{install: harness.Init(t), cluster: testbed.Kubernetes(t), vault: testbed.NewVault(t)}
	e.cluster.Apply(t, "interlock", `{apiVersion: v1, kind: Namespace, metadata: {name: interlock}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: interlock-read}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: interlock-write}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: adapter}, roleRef: {kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: interlock-read, namespace: interlock}, {kind: ServiceAccount, name: interlock-write, namespace: interlock}]}`)
	t.Cleanup(func() {
		e.cluster.Do(t, "DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/adapter", "")
	})
	e.vault.Kubernetes(e.cluster)
	roleID, secretID := e.vault.AppRole("1h", "1h")
	e.install.Write("credentials/frozen", e.cluster.Tokens["writer"])
	e.install.Write("adapters/cluster.yaml", fmt.Sprintf(`adapter: kubernetes
vault: {address: %q, approle: {role_id: %s, secret_id: {env: SECRET_ID}}}
components:
  - name: cluster
    endpoint: %s
    ca_file: %s
    credentials: {read: {vault: kubernetes/creds/read}, write: {vault: kubernetes/creds/write, request: {kubernetes_namespace: interlock}}}
  - {name: frozen, endpoint: %[3]q, ca_file: %[4]s, credentials: {read: {file: ../credentials/frozen}, write: {file: ../credentials/frozen}}}
`, e.vault.Address, roleID, e.cluster.URL, e.cluster.CAFile))
	e.install.Write(harness.PolicyData, policy)
	e.Gate = e.install.Up(harness.FullMode, "SECRET_ID="+secretID)
	e.admin = e.Admin.SDK()
	return e
}

// wantNoSecret looks through all that the gate has stored or logged.
func (e *estate) wantNoSecret(t *testing.T) {
	said := e.Admin.Run("audit", "export").Text() + e.Log()
	for _, secret := range append(e.vault.Audit().Secrets, password, password64) {
		if at := strings.Index(said, secret); at >= 0 {
			t.Errorf("the log has a secret after: %s", said[max(0, at-600):at])
		}
	}
}
