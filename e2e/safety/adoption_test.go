package safety

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

// podinfo is an application by Stefan Prodan, under Apache-2.0. Its module has its chart.
const podinfo = "github.com/stefanprodan/podinfo@v1.8.1-0.20250910200901-e86405a8674e"

func renderChart(t *testing.T, namespace string) string {
	download := exec.Command("go", "mod", "download", "-json", podinfo)
	download.Dir = t.TempDir()
	var module struct{ Dir string }
	harness.Must(t, json.Unmarshal([]byte(harness.Run(t, download).Text()), &module))
	return harness.Run(t, harness.Command([]string{"HOME=" + t.TempDir()}, testbed.Program(t, "helm"), "template", "shop", filepath.Join(module.Dir, "charts", "podinfo"),
		"--namespace", namespace, "--skip-tests", "--kube-version", "1.34.3",
		"--set", "redis.enabled=true,ingress.enabled=true,hpa.enabled=true,hpa.cpu=80,serviceAccount.enabled=true")).Text()
}

func TestFromConnectToARealChartWithThePrintedRBAC(t *testing.T) {
	cluster, install := testbed.Kubernetes(t), harness.Init(t)
	namespace := cluster.Namespace(t, "shop", secret)
	kubectl := func(input string, args ...string) string {
		command := harness.Command([]string{"KUBECONFIG=" + cluster.Kubeconfig(), "HOME=" + t.TempDir()}, testbed.Program(t, "kubectl"), args...)
		command.Stdin = strings.NewReader(input)
		return harness.Run(t, command).Text()
	}
	connect := func(flags ...string) harness.Result {
		return harness.Interlock(t, append([]string{"connect", "kubernetes", "prod", cluster.URL, "--dir", install.Dir, "--ca-file", cluster.CAFile}, flags...)...)
	}
	kubectl(connect("--writes").Text(), "apply", "--dry-run=client", "-f", "-")
	kubectl(connect("--namespace", namespace, "--writes").Text(), "apply", "-f", "-")
	install.Write("credentials/read", "wrong-token")
	connect("--namespace", namespace, "--credential-file", install.Path("credentials/read")).Want(1, "refused the adapter's credential")
	for _, role := range []string{"read", "write"} {
		install.Write("credentials/"+role, kubectl("", "--namespace", "interlock", "create", "token", "interlock-"+role))
	}
	connect("--namespace", namespace, "--credential-file", install.Path("credentials/read")).Want(0, "Kubernetes v1.")

	install.Edit("adapters/prod.yaml", "      read:", "      write: {file: ../credentials/write}\n      read:")
	install.Edit(harness.PolicyData, "[prod], allow: [read]", "[prod], allow: [read, mutate]")
	install.Edit(harness.PolicyData, "tools: [k8s_", "tools: [k8s_apply, k8s_")
	install.Edit(harness.PolicyData, "lead: {zones: [dev]", "lead: {zones: [dev, prod]")
	install.Edit(harness.PolicyData, "mutations:\n", "mutations:\n  k8s_apply: {approval: standing}\n")
	install.Write("policy/kinds.rego", `# METADATA
# custom:
#   tools: [k8s_list]
package interlock.rules.kinds

deny contains {"id": "kinds", "message": "only deployments and secrets"} if not input.args.kind in {"Deployment", "Secret"}
`)
	gate := install.Up(harness.FullMode)
	gate.Agent.Run("call", "prod", "k8s_list", `{"kind": "cm"}`).Want(2, "only deployments")
	gate.Agent.Run("call", "prod", "k8s_list", `{"kind": "secrets"}`).Want(4, "forbidden")

	args, err := json.Marshal(map[string]string{"manifest": renderChart(t, namespace)})
	harness.Must(t, err)
	id := gate.Agent.Call("prod", "k8s_apply", string(args), "--key", "chart").GetActionId()
	gate.Approver.Run("approvals", "show", id).Want(0, "Apply 8 objects: 8 created", "change_access", "k8s_new_service_account", "+kind: Ingress")
	gate.Approver.Run("approvals", "approve", id, "--yes").Want(0)
	gate.Agent.Run("call", "prod", "k8s_apply", string(args), "--key", "chart").Want(0, "VERIFIED", "read back as expected", id)
	gate.Agent.Run("call", "prod", "k8s_list", `{"kind": "deploy"}`).Want(0, "shop-podinfo-redis  1/1")
	changes := func() int {
		return (&stage{estate: &estate{cluster: cluster}, t: t}).accesses(namespace, testbed.Access.Changed)
	}
	testbed.Eventually(t, "the cluster has logged each change", func() bool { return changes() == 8 })
	if gate.Agent.Run("call", "prod", "k8s_apply", string(args)).Want(0, "nothing needed changing"); changes() != 8 {
		t.Errorf("the cluster saw %d changes", changes())
	}

	// A Secret in a change that is refused before its adapter has seen it.
	gate.Agent.Run("call", "prod", "k8s_patch", `{"kind": "secret", "name": "db", "patch": {"stringData": {"a": "`+password+`"}}}`).Want(2, "NOT_OPTED_IN")
	if log := gate.Admin.Run("audit", "export").Text(); strings.Contains(log, password) || !strings.Contains(log, `\"kind\":\"Deployment\"`) && !strings.Contains(log, `"kind":"Deployment"`) {
		t.Error("the log has the password, or lacks the kind as it was resolved")
	}
}
