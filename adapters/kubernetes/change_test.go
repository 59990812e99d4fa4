package kubernetes

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/testbed"
)

func imagePatch(kind, image string) string {
	return `{kind: ` + kind + `, name: web, patch: {spec: {template: {spec: {containers: [{name: app, image: "` + image + `"}]}}}}}`
}

func TestDiffShowsOnlyWhatChanges(t *testing.T) {
	a := start(t, web)
	preview := a.preview("k8s_patch", imagePatch("deploy", "app:2"))
	a.has(preview.GetDiff(), "-      - image: app:1\n+      - image: app:2\n", "not generation", "not managedFields", "not status")
	a.equal(strings.Count(preview.GetDiff(), "\n+"), "2")
	a.equal(preview.GetSummary(), "Update Deployment "+a.name+"/web")
}

func TestWhatTheServerMakesUpIsVerifiedAndUndone(t *testing.T) {
	a := start(t)
	const pod = `spec: {restartPolicy: Never, containers: [{name: app, image: a}]}`
	args := manifestArgs(web, service, settings,
		`{apiVersion: v1, kind: Service, metadata: {name: outer}, spec: {type: NodePort, clusterIP: "", ports: [{name: a, port: 80, nodePort: null}, {name: b, port: 81, nodePort: 31999}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: lone}, `+pod+`}`,
		`{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {`+pod+`}}}`,
		`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: web, apiVersion: apps/v1}}}`)
	a.has(a.preview("k8s_apply", args).GetDiff(), "nodePort: 31999", "clusterIP: None", "not 10.96")
	undo := a.change("k8s_apply", args)
	again := a.preview("k8s_apply", args)
	a.equal([]any{again.GetBeforeJson() == again.GetAfterJson(), again.GetDiff(), again.GetSummary()}, "[true  Apply 8 objects: 8 unchanged]")
	a.refuses("k8s_apply", undo.GetArgsJson(), "INVALID_ARGUMENTS", "only an undo")
	a.patch("ConfigMap", "settings", `{"metadata": {"annotations": {"seen-by": "a controller"}}}`)
	a.takeBack(undo)
	a.equal(a.Field(a.path("Service", ""), "items"), "[]")
}

func TestUndoGivesAServiceItsAddressAndPortBack(t *testing.T) {
	a := start(t, strings.Replace(service, "spec: {", "spec: {type: NodePort, ", 1))
	spec := a.Field(a.path("Service", "web"), "spec")
	a.takeBack(a.change("k8s_patch", `{kind: svc, name: web, patch: {spec: {type: ClusterIP}}}`))
	a.takeBack(a.change("k8s_delete", `{kind: svc, name: web}`))
	a.equal(a.Field(a.path("Service", "web"), "spec"), spec)
}

func TestReadyPodIsNotVerifiedWhileItRunsItsOldImage(t *testing.T) {
	a := start(t, loggingPod)
	running := func(image string) {
		a.patch("Pod", "talker/status", `{"status": {"containerStatuses": [{"name": "main", "image": "`+image+`"}]}}`)
	}
	running("docker.io/library/a:latest")
	call := a.call("k8s_patch", `{kind: pod, name: talker, patch: {spec: {containers: [{name: main, image: b}]}}}`)
	preview := a.served.Preview(call).GetPreview()
	a.served.Apply(call, preview.GetStateDigest())
	a.has(a.served.Observe(call, preview.GetBeforeJson(), "").GetConverging(), "old image")
	running("docker.io/library/b:latest")
	testbed.Eventually(t, "it is verified", func() bool { return a.served.Observe(call, preview.GetBeforeJson(), "").GetConverging() == "" })
}

func TestEachWorkloadRollsRestartsAndRollsBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			a := start(t)
			image := func() string { return a.Field(a.path(kind, "web"), "spec.template.spec.containers.0.image") }
			a.change("k8s_apply", manifestArgs(strings.NewReplacer("Deployment", kind, "replicas: 2,", "").Replace(web)))
			a.refuses("k8s_rollback", `{kind: `+kind+`, name: web}`, "REJECTED", "no earlier revision")
			a.change("k8s_patch", imagePatch(kind, "app:2"))
			a.change("k8s_patch", imagePatch(kind, "app:3"))
			a.takeBack(a.change("k8s_rollback", `{kind: `+kind+`, name: web, revision: 1}`))
			a.equal(image(), "app:3")
			a.change("k8s_rollback", `{kind: `+kind+`, name: web}`)
			a.equal(image(), "app:1")
			a.change("k8s_restart", `{kind: `+kind+`, name: web}`)
			a.change("k8s_restart", `{kind: `+kind+`, name: web}`)
			a.has(a.Field(a.path(kind, "web"), "spec.template.metadata.annotations"), `restartedAt":"20`)
		})
	}
}

func TestUnhealthyRolloutSaysWhyAndCanBeUndone(t *testing.T) {
	a := start(t, strings.Replace(web, "replicas:", "progressDeadlineSeconds: 3, replicas:", 1))
	preview, seen := a.attempt("k8s_patch", imagePatch("deploy", testbed.BrokenImage))
	a.has(fmt.Sprint(seen.GetGivenUp(), seen.GetConverging()), "true", "progress deadline", "1 of 2 pods are updated", "ImagePullBackOff")
	a.equal(seen.GetStateJson(), preview.GetAfterJson())
	a.takeBack(seen.GetUndo())

	a.change("k8s_patch", `{kind: deploy, name: web, patch: {spec: {paused: true}}}`)
	_, seen = a.attempt("k8s_restart", `{kind: deploy, name: web}`)
	a.has(seen.GetConverging(), "paused")
}

func TestStatusChurnAndAnAutoscalerVoidNoApproval(t *testing.T) {
	a := start(t, web)
	scale := func(n int) { a.patch("Deployment", "web/scale", fmt.Sprintf(`{"spec": {"replicas": %d}}`, n)) }
	scale(3)
	args := imagePatch("deploy", "app:2")
	approved := a.preview("k8s_patch", args)
	scale(1)
	churning, stop := context.WithCancel(t.Context())
	var churn sync.WaitGroup
	churn.Go(func() {
		for i := 0; churning.Err() == nil && i < 300; i++ {
			a.patch("Deployment", "web/status", fmt.Sprintf(`{"status": {"conditions": [{"type": "Busy", "status": "True", "message": "%d"}]}}`, i))
		}
	})
	again, applied := a.preview("k8s_patch", args), a.served.Apply(a.call("k8s_patch", args), approved.GetStateDigest())
	stop()
	churn.Wait()
	a.equal([]any{again.GetStateDigest() == approved.GetStateDigest(), again.GetAfterJson() == approved.GetAfterJson(), applied.GetFailure()}, "[true true <nil>]")
}

// The last request itself carries the precondition, so nothing can slip in after the digest was compared.
func TestWriteAfterTheLastLookIsNotOverwritten(t *testing.T) {
	a := start(t, settings, service, web)
	roots, err := mtls.LoadRoots(a.CAFile)
	must(t, err)
	v := (&component{cluster.New(a.URL, roots), a.name}).visit(kit.Call{Credential: a.Tokens["writer"], Scope: a.scope, ReadScope: a.scope})
	const label = `{"metadata": {"labels": {"a": "b"}}}`
	for _, c := range []struct {
		tool, args string
		meanwhile  func()
	}{
		{"k8s_patch", `{kind: cm, name: settings, patch: {data: {a: b}}}`, func() { a.patch("ConfigMap", "settings", label) }},
		{"k8s_patch", `{kind: deploy, name: web, patch: [{op: add, path: /spec/paused, value: true}]}`, func() { a.patch("Deployment", "web", label) }},
		{"k8s_delete", `{kind: svc, name: web}`, func() { a.patch("Service", "web", label) }},
		{"k8s_apply", manifestArgs(strings.Replace(settings, "mode", "other", 1)), func() { a.Do(t, "DELETE", a.path("ConfigMap", "settings"), "") }},
		{"k8s_apply", manifestArgs(strings.Replace(settings, "mode", "other", 1)), func() { a.Apply(t, a.name, settings) }},
	} {
		steps, err := v.rehearse(t.Context(), decode(t, a.call(c.tool, c.args)), v.api)
		must(t, err)
		c.meanwhile()
		a.equal(v.applyStep(t.Context(), steps[0]), errMoved.Error())
	}
	for _, access := range a.Accesses(t, a.name) {
		a.equal(access.Changed(), "false")
	}
}

func TestApplyTakesNoFieldFromAnotherManagerUnlessAsked(t *testing.T) {
	a := start(t, settings)
	fast := strings.Replace(settings, "slow", "fast", 1)
	a.refuses("k8s_apply", manifestArgs(fast), "REJECTED", `conflict with "colleague"`)
	forced := strings.Replace(manifestArgs(fast), "{", "{force: true, ", 1)
	a.equal(a.facts("k8s_apply", forced).GetTakesFieldsFrom(), "[colleague]")
	a.change("k8s_apply", forced)

	// Its own patches are no obstacle.
	a.change("k8s_patch", `{kind: cm, name: settings, patch: {data: {mode: other}}}`)
	a.equal(a.facts("k8s_apply", manifestArgs(fast)).GetTakesFieldsFrom(), "[]")
	a.change("k8s_apply", manifestArgs(fast))
}

func TestOneBadObjectStopsTheWholeManifest(t *testing.T) {
	a := start(t)
	args := manifestArgs(settings, strings.Replace(web, "replicas", "replicaz", 1))
	a.refuses("k8s_apply", args, "REJECTED", "replicaz")
	a.has(a.served.Apply(a.call("k8s_apply", args), "").GetStatus().String(), "NOT_APPLIED")
	a.equal(a.Field(a.path("ConfigMap", "settings"), "data"), "")
}

func TestPatchChangesNothingThatTheDiffHides(t *testing.T) {
	a := start(t, web)
	for _, patch := range []string{
		`{metadata: {managedFields: [{}], labels: {a: b}}}`, `{status: {replicas: 9}}`, `[{op: remove, path: /status}]`,
		`[{op: add, path: /metadata/annotations/deployment.kubernetes.io~1revision, value: "9"}]`,
	} {
		a.refuses("k8s_patch", `{kind: deploy, name: web, patch: `+patch+`}`, "INVALID_ARGUMENTS", "can't be changed")
	}
}
