package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/testbed"
)

func TestFactsNameWhatAChangeBearsOn(t *testing.T) {
	a := start(t, settings, service,
		testbed.Deployment("web", 2, "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}", "envFrom: [{configMapRef: {name: settings}}]"),
		testbed.Deployment("api", 0, `annotations: {argocd.argoproj.io/tracking-id: "shop:apps/Deployment:x/api"}`, "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}]"),
		testbed.Deployment("other", 0, "labels: {app.kubernetes.io/managed-by: Helm}", ""),
		`{apiVersion: v1, kind: Pod, metadata: {name: lone}, spec: {containers: [{name: a, image: a}], volumes: [{name: v, projected: {sources: [{configMap: {name: settings}}]}}]}}`,
		`{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: auto}, spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}}}`,
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	a.equal(a.facts("k8s_patch", `{kind: cm, name: settings, patch: {data: {mode: fast}}}`).GetConsumers(), "[Deployment/api Deployment/web Pod/lone]")
	a.equal(a.facts("k8s_delete", `{kind: svc, name: web}`).GetDependants(), "[Ingress/shop]")
	f := a.facts("k8s_scale", `{kind: deploy, name: web, replicas: 5}`)
	a.equal([]any{f.GetReplicasBefore(), f.GetReplicasAfter(), f.GetAutoscalers(), f.GetManagedBy(), f.GetManagedIn(), f.GetUnknown()}, "[2 5 [HorizontalPodAutoscaler/auto] flux flux/apps []]")
	for name, want := range map[string]string{"api": "[argocd shop restart]", "other": "[helm  restart]"} {
		f = a.facts("k8s_restart", `{kind: deploy, name: `+name+`}`)
		a.equal([]any{f.GetManagedBy(), f.GetManagedIn(), f.GetReplacesPods()}, want)
	}
	taken := a.facts("k8s_delete", `{kind: deploy, name: web}`).GetTakesWithIt()
	a.has(fmt.Sprint(len(taken), taken), "3 [Pod/web-", "ReplicaSet/web-")
	a.equal(a.facts("k8s_scale", `{kind: rs, replicas: 9, name: `+strings.TrimPrefix(taken[2], "ReplicaSet/")+`}`).GetOwners(), "[Deployment/web]")
}

func TestFactsTellWhatAPodWouldGain(t *testing.T) {
	a := start(t, testbed.Deployment("web", 0, "", "envFrom: [{secretRef: {name: old}}]"))
	for spec, want := range map[string]string{
		`{containers: [{name: app, image: b}]}`:                                      "[[] [] []]",
		`{containers: [{name: app, securityContext: {privileged: true}}]}`:           `[[privileged (container "app" must not set securityContext.privileged=true)] [] []]`,
		`{volumes: [{name: v, hostPath: {path: /}}]}`:                                `[[hostPath volumes (volume "v")] [] []]`,
		`{volumes: [{name: v, secret: {secretName: a}}]}`:                            "[[] [a] []]",
		`{volumes: [{name: v, projected: {sources: [{secret: {name: b}}]}}]}`:        "[[] [b] []]",
		`{initContainers: [{name: i, image: a, envFrom: [{secretRef: {name: c}}]}]}`: "[[] [c] []]",
		`{serviceAccount: boss}`:                                                     "[[] [] [boss]]",
	} {
		f := a.facts("k8s_patch", `{kind: deploy, name: web, patch: {spec: {template: {spec: `+spec+`}}}}`)
		a.equal([]any{f.GetPodSecurity(), f.GetNewSecrets(), f.GetNewServiceAccounts()}, want)
	}
	const unconfined = `{metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}}`
	a.has(fmt.Sprint(a.facts("k8s_patch", `{kind: deploy, name: web, patch: {spec: {template: `+unconfined+`}}}`).GetPodSecurity()), "AppArmor")
	const mounting = `{kind: deploy, name: web, patch: {spec: {template: {spec: {automountServiceAccountToken: %t}}}}}`
	a.equal(a.facts("k8s_patch", fmt.Sprintf(mounting, false)).GetNewServiceAccounts(), "[]")
	a.change("k8s_patch", fmt.Sprintf(mounting, false))
	a.equal(a.facts("k8s_patch", fmt.Sprintf(mounting, true)).GetNewServiceAccounts(), "[default]")

	f := a.facts("k8s_apply", manifestArgs(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {schedule: "@daily", jobTemplate: {spec: {parallelism: 900,
  template: {spec: {hostPID: true, restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`))
	a.has(fmt.Sprint(f.GetPodSecurity(), f.GetReplicasAfter(), f.GetNewServiceAccounts()), "hostPID", " 900 []")
}

func TestDangerousChangesGetTheirClass(t *testing.T) {
	a := start(t, settings, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, finalizers: [example.com/drop-bucket]}}`,
		strings.NewReplacer("Deployment", "StatefulSet", "replicas:", "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, replicas:").Replace(web))
	for _, c := range [][3]string{
		{"k8s_patch", `{kind: cm, name: settings, patch: {data: {a: b}}}`, "[] false"},
		{"k8s_patch", `{kind: cm, name: settings, patch: {metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: gone, uid: "1"}]}}}`, "[APPROVAL_CLASS_DELETE_DATA] false"},
		{"k8s_patch", `{kind: pvc, name: data, patch: {metadata: {finalizers: null}}}`, "[APPROVAL_CLASS_DELETE_DATA] false"},
		{"k8s_patch", `{kind: sa, name: default, patch: {metadata: {annotations: {role: admin}}}}`, "[APPROVAL_CLASS_CHANGE_ACCESS] false"},
		{"k8s_apply", manifestArgs(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}}`), "[APPROVAL_CLASS_CHANGE_ACCESS] false"},
		{"k8s_scale", `{kind: sts, name: web, replicas: 3}`, "[] false"},
		{"k8s_scale", `{kind: sts, name: web, replicas: 1}`, "[APPROVAL_CLASS_DELETE_DATA] true"},
		{"k8s_delete", `{kind: cm, name: settings}`, "[APPROVAL_CLASS_DELETE_DATA] false"},
		{"k8s_delete", `{kind: cm, name: guarded}`, "[APPROVAL_CLASS_DELETE_DATA] true"},
		{"k8s_delete", `{kind: pvc, name: data}`, "[APPROVAL_CLASS_DELETE_DATA] true"},
		{"k8s_delete", `{kind: ns, name: ` + a.name + `}`, "[APPROVAL_CLASS_DELETE_DATA] true"},
	} {
		preview := a.preview(c[0], c[1])
		a.equal(fmt.Sprint(c[1], preview.GetClasses(), preview.GetIrreversible()), c[1]+c[2])
	}
	a.has(fmt.Sprint(a.facts("k8s_delete", `{kind: ns, name: `+a.name+`}`).GetTakesWithIt()), "PersistentVolumeClaim/data", "StatefulSet/web")
	a.change("k8s_delete", `{kind: pod, name: web-0}`) // its controller makes another of that name at once
}
