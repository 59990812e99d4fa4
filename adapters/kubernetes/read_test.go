package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/testbed"
)

func crd(group string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.` + group + `}, spec: {group: ` + group + `, scope: Namespaced,
  names: {plural: widgets, kind: Widget, shortNames: [wd]}, versions: [{name: v1, served: true, storage: true,
  subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
}

func TestEverySpellingOfAKindResolvesAlike(t *testing.T) {
	a := start(t)
	for _, kind := range []string{"deploy", "Deployment", "DEPLOYMENTS", "deployments.apps", "deployment.v1.apps", "deploy.apps"} {
		resolved := a.resolve("k8s_get", `{kind: `+kind+`, name: web}`)
		a.equal(resolved.GetArgsJson(), `{"kind":"Deployment","group":"apps","namespace":"`+a.name+`","name":"web"}`)
		a.equal(a.resolve("k8s_get", resolved.GetArgsJson()).GetArgsJson(), resolved.GetArgsJson())
	}
	a.equal(a.resolve("k8s_list", `{kind: ev}`).GetArgsJson(), `{"kind":"Event","namespace":"`+a.name+`"}`)
	a.equal(a.resolve("k8s_list", `{kind: secrets.v1., namespace: "*"}`).GetArgsJson(), `{"kind":"Secret","namespace":"*"}`)
	a.equal(a.resolve("k8s_list", `{kind: clusterroles.rbac, namespace: shop}`).GetNamespaces(), "[:cluster]")
	for _, kind := range []string{"deploymnt", "pods/exec", "bindings", "tokenreviews", "all"} {
		a.refuses("k8s_list", `{kind: `+kind+`}`, "INVALID_ARGUMENTS", "has no kind")
	}
}

func TestKindInstalledLaterIsFoundScaledAndPatched(t *testing.T) {
	a := start(t)
	a.refuses("k8s_list", `{kind: wd}`, "INVALID_ARGUMENTS", "has no kind")
	a.change("k8s_apply", manifestArgs(crd("one.example.com")))
	testbed.Eventually(t, "discovery has it", func() bool { return a.resolve("k8s_list", `{kind: wd}`).GetFailure() == nil })
	a.change("k8s_apply", manifestArgs(`{apiVersion: one.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1, big: 9007199254740993}}`))
	a.equal(a.facts("k8s_patch", `{kind: wd, name: w, patch: {spec: {size: 70}}}`).GetReplicasAfter(), "70")
	a.takeBack(a.change("k8s_scale", `{kind: wd, name: w, replicas: 4}`))
	a.takeBack(a.change("k8s_patch", `{kind: wd, name: w, patch: {spec: {colour: red}}}`))
	a.has(a.read("k8s_get", `{kind: widgets, name: w}`).GetResultJson(), `"spec":{"big":9007199254740993,"size":1}`, "not managedFields")

	a.Apply(t, a.name, manifests(crd("two.example.com"), `{apiVersion: two.example.com/v1, kind: Widget, metadata: {name: other}}`))
	testbed.Eventually(t, "discovery has both", func() bool { return a.resolve("k8s_list", `{kind: widgets.two}`).GetFailure() == nil })
	a.refuses("k8s_list", `{kind: widgets}`, "INVALID_ARGUMENTS", "could be")
	a.has(a.read("k8s_list", `{kind: Widget, group: two.example.com}`).GetResultJson(), "other")
}

func TestScopeHoldsHoweverATargetIsNamed(t *testing.T) {
	a := start(t, settings)
	other, third := newSpace(t, settings), newSpace(t, settings)
	scoped := a.within(a.name, third.name)
	scoped.refuses("k8s_get", `{kind: cm, name: settings, namespace: `+other.name+`}`, "OUT_OF_SCOPE", other.name)
	for _, name := range []string{"../../" + other.name + "/configmaps/settings", "..", "a%2Fb", "*"} {
		scoped.refuses("k8s_get", `{kind: cm, name: "`+name+`"}`, "INVALID_ARGUMENTS", "name:")
	}
	scoped.refuses("k8s_get", `{kind: cm, name: settings, namespace: "`+a.name+`/../x"}`, "INVALID_ARGUMENTS", "namespace:")
	scoped.refuses("k8s_get", `{kind: cm, name: "settings?watch=1"}`, "REJECTED", "not found")
	scoped.refuses("k8s_list", `{kind: cm, namespace: "*", cursor: "`+other.name+`:"}`, "INVALID_ARGUMENTS", "cursor")
	scoped.refuses("k8s_apply", manifestArgs(settings, `{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: `+other.name+`}}`), "OUT_OF_SCOPE", "object 2")
	for _, scope := range [][]string{{a.name, third.name}, {a.name, third.name[:len(third.name)-1] + "*"}} {
		a.has(a.within(scope...).read("k8s_list", `{kind: cm, namespace: "*"}`).GetResultJson(), a.name, third.name, "not "+other.name)
	}
	a.equal(a.Accesses(t, other.name), "[]")

	a.within("*").refuses("k8s_list", `{kind: nodes}`, "OUT_OF_SCOPE", ":cluster")
	a.has(a.within(":cluster").read("k8s_list", `{kind: nodes}`).GetResultJson(), `"node"`)
	a.within(":cluster", a.name).refuses("k8s_delete", `{kind: ns, name: `+other.name+`}`, "OUT_OF_SCOPE", other.name)
}

func TestAccountLimitedToOneNamespaceIsHealthyAndWorks(t *testing.T) {
	s := start(t, settings, web).space
	token := s.token(`{apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, list, patch]}`)
	config, err := adapterconfig.Load(s.file(token, token))
	must(t, err)
	service, err := kit.Open(Adapter(), config, floor.Floor{})
	must(t, err)
	found, err := service.Check(t.Context(), "cluster")
	must(t, err)
	s.has(found, "Kubernetes v1.")

	a := s.serve(token, token).within(s.name)
	a.has(a.read("k8s_list", `{kind: cm, namespace: "*"}`).GetResultJson(), "settings")
	a.equal(a.facts("k8s_scale", `{kind: deploy, name: web, replicas: 3}`).GetUnknown(), "[autoscalers]")
	a.equal(a.facts("k8s_patch", `{kind: cm, name: settings, patch: {data: {a: b}}}`).GetUnknown(), "[consumers]")
	a.equal(a.facts("k8s_restart", `{kind: deploy, name: web}`).GetUnknown(), "[]")
	a.change("k8s_restart", `{kind: deploy, name: web}`)
	s.serve("wrong-token", "").refuses("k8s_list", `{kind: cm}`, "REJECTED", "refused the adapter's credential")
}

func TestLongListComesInPagesWithinTheCap(t *testing.T) {
	a := start(t)
	const count = 450
	must(t, sideBySide(count, func(i int) error {
		a.Do(t, "POST", a.path("ConfigMap", ""), fmt.Sprintf(`{"metadata": {"name": "%s-%03d", "labels": {"odd": "%d"}}}`, strings.Repeat("n", 240), i, i%2))
		return nil
	}))
	for args, want := range map[string]int{"limit: 2000": count, "label_selector: odd=1, limit: 70": count / 2, `namespace: "*"`: count} {
		var names []string
		for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
			var page struct {
				Columns []string
				Rows    [][]any
				Cursor  string
			}
			response := a.within(a.name, "default").read("k8s_list", fmt.Sprintf(`{kind: cm, cursor: %q, %s}`, cursor, args))
			must(t, json.Unmarshal([]byte(response.GetResultJson()), &page))
			for _, row := range page.Rows {
				names = append(names, row[slices.Index(page.Columns, "Name")].(string))
			}
			if cursor = page.Cursor; response.GetTruncated() != (cursor != "") || pages == 0 && cursor == "" {
				t.Fatalf("%s: page %d has the cursor %q", args, pages, cursor)
			}
		}
		a.equal([]int{len(names), len(sortedSet(names))}, fmt.Sprint([]int{want, want}))
	}
}

func TestLargeObjectIsAbridgedAndCanBeReadInParts(t *testing.T) {
	text := strings.Repeat("é \"line\"\n", 30_000)
	a := start(t, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}, "data": {"small": "here", "large": `+asJSON(text).GetText()+`}}`)
	whole := a.read("k8s_get", `{kind: cm, name: big}`)
	a.has(fmt.Sprint(whole.GetTruncated(), whole.GetResultJson()), "true", `"small":"here"`, "ask for the path /data/large")
	var got string
	for page := (struct{ Value, Cursor string }{Cursor: "0"}); page.Cursor != ""; got += page.Value {
		result := a.read("k8s_get", `{kind: cm, name: big, path: /data/large, cursor: "`+page.Cursor+`"}`).GetResultJson()
		page.Cursor = ""
		must(t, json.Unmarshal([]byte(result), &page))
	}
	a.equal(got == text, "true")
	a.refuses("k8s_apply", `{manifest: `+whole.GetResultJson()+`}`, "INVALID_ARGUMENTS", "written over the real value")
	a.refuses("k8s_get", `{kind: cm, name: big, path: data.small}`, "REJECTED", "a path is like")
}

func TestLogsPassTheirOptionsAndKeepTheEnd(t *testing.T) {
	a := start(t, loggingPod)
	a.has(a.read("k8s_logs", `{name: talker}`).GetResultJson(), `"log":"main tailLines=200`, `"other_containers":["side"]`)
	a.has(a.read("k8s_logs", `{name: talker, container: side, previous: true, since: "2027-01-01T01:00:00+01:00", tail: 5}`).GetResultJson(),
		"side ", "previous=true", "sinceTime=2027-01-01T00", "tailLines=5")
	a.refuses("k8s_logs", `{name: talker, since: lately}`, "INVALID_ARGUMENTS", "since:")
	a.SetLog(a.name, "talker", strings.Repeat("old \xff\x00 line\n", 500_000)+"the end\n")
	long := a.read("k8s_logs", `{name: talker}`)
	a.has(fmt.Sprint(long.GetTruncated(), long.GetResultJson()), "true", `"log":"old `, `the end\n"}`)
}

func TestEventsAreNewestFirstAndFiltered(t *testing.T) {
	a := start(t)
	for i, about := range []string{"Pod", "Deployment", "Pod"} {
		a.Apply(t, a.name, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: e%d}, involvedObject: {kind: %s, name: x, namespace: %s},
  type: %s, lastTimestamp: "2027-01-0%[1]dT00:00:00Z", message: m%[1]d}`, i+1, about, a.name, []string{"Warning", "Warning", "Normal"}[i]))
	}
	for args, want := range map[string]string{`{name: x}`: "[{m3} {m2} {m1}]", `{kind: po}`: "[{m3} {m1}]", `{warnings_only: true}`: "[{m2} {m1}]", `{name: "x,type=Normal"}`: "[]"} {
		var result struct{ Events []struct{ Message string } }
		must(t, json.Unmarshal([]byte(a.read("k8s_events", args).GetResultJson()), &result))
		a.equal(result.Events, want)
	}
}

func TestNoIdentityButTheCredentialReachesTheCluster(t *testing.T) {
	s := newSpace(t, settings)
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
	must(t, os.Symlink(s.Kubeconfig(), filepath.Join(home, ".kube", "config")))
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", s.Kubeconfig())
	s.serve("wrong-token", "").refuses("k8s_list", `{kind: cm}`, "REJECTED", "credential")

	a := s.serve("", "")
	for _, field := range []string{"as", "kubeconfig", "token", "allNamespaces"} {
		a.refuses("k8s_list", `{kind: cm, `+field+`: admin}`, "INVALID_ARGUMENTS", field+": unknown field")
	}
	a.change("k8s_patch", `{kind: cm, name: settings, patch: {data: {mode: fast}}}`)
	var changes []string
	for _, access := range a.Accesses(t, a.name) {
		if access.Changed() {
			changes = append(changes, access.User.Username+" "+access.UserAgent)
		}
		if access.ImpersonatedUser != nil || access.Verb == "get" && access.User.Username != "reader" && !strings.Contains(access.UserAgent, " action/") {
			t.Errorf("the cluster saw %+v", access)
		}
	}
	a.has(fmt.Sprint(len(changes), changes), "1 [writer interlock/", " action/")
}
