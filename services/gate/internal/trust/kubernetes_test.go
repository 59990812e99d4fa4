package trust_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/internal/testbed"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestKubernetesServiceAccountSignsIn(t *testing.T) {
	t.Parallel()
	cluster := testbed.Kubernetes(t)
	namespace := cluster.Namespace(t, "agents", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: fixer}}")
	other := cluster.Namespace(t, "others", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: fixer}}")
	token := func(namespace, audiences string) string {
		var issued struct{ Status struct{ Token string } }
		answer := cluster.Do(t, http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts/fixer/token", `{"spec": {"audiences": [`+audiences+`]}}`)
		if err := json.Unmarshal([]byte(answer), &issued); err != nil {
			t.Fatal(err)
		}
		return issued.Status.Token
	}
	own := filepath.Join(t.TempDir(), "token") // any service account may read the keys
	if err := os.WriteFile(own, []byte(token(other, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	w := New(t, Options{Policy: botPolicy, Settings: fmt.Sprintf(`sign_in:
  issuers:
    - name: cluster
      issuer: https://cluster.test
      jwks_url: %s/openid/v1/jwks
      ca_file: %s
      credential_file: %s
      audiences: [interlock]
      agents: [{subject: "system:serviceaccount:%s:*", principal: "agent:k8s/*", groups: [bots]}]
`, cluster.URL, cluster.CAFile, own, namespace)})
	agent := w.WithToken(token(namespace, `"interlock"`))
	asked := agent.Send(Commit("fix", "a", "a")).Is("NEEDS_APPROVAL")
	w.Must(w.As(Approver).Approve(asked))
	agent.Resume(asked).Is("VERIFIED")
	w.Contains(agent.Do("status"), "agent:k8s/fixer")
	refused(w, w.Replica, token(namespace, ""), "another audience")
	refused(w, w.Replica, token(other, `"interlock"`), "no rule")
}
