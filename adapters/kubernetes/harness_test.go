package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/adaptertest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	kubernetesv1 "github.com/interlock/interlock/gen/interlock/tools/kubernetes/v1"
	tools "github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/testbed"
)

const (
	password   = "hunter2-hunter2"
	password64 = "aHVudGVyMi1odW50ZXIy"
	settings   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: slow}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`
	secret     = `{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {copy: ` + password64 + `, ` + lastApplied + `: ` + password64 + `}}, data: {password: ` + password64 + `}}`
	loggingPod = `{apiVersion: v1, kind: Pod, metadata: {name: talker}, spec: {nodeName: node, containers: [{name: main, image: a, envFrom: [{secretRef: {name: db}}]}, {name: side, image: a}]}}`
)

var web = testbed.Deployment("web", 2, "", "")

func manifests(documents ...string) string { return strings.Join(documents, "\n---\n") }

// space is a namespace of one test's own, which is its adapter's default.
type space struct {
	*testbed.Cluster
	t    testing.TB
	name string
}

func newSpace(t testing.TB, documents ...string) *space {
	cluster := testbed.Kubernetes(t)
	return &space{cluster, t, cluster.Namespace(t, "test", manifests(documents...))}
}

func (s *space) file(readToken, writeToken string) string {
	dir := s.t.TempDir()
	for name, text := range map[string]string{
		"read": cmp.Or(readToken, s.Tokens["reader"]), "write": cmp.Or(writeToken, s.Tokens["writer"]),
		"adapter.yaml": fmt.Sprintf(`{adapter: kubernetes, components: [{name: cluster, endpoint: %q, ca_file: %q,
			credentials: {read: {file: read}, write: {file: write}}, options: {default_namespace: %s}}]}`, s.URL, s.CAFile, s.name),
	} {
		must(s.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return filepath.Join(dir, "adapter.yaml")
}

func (s *space) path(kind, name string) string {
	if strings.HasSuffix(kind, "Set") || kind == "Deployment" {
		return testbed.PathOf("apps/v1", kind, s.name, name)
	}
	return testbed.PathOf("v1", kind, s.name, name)
}

func (s *space) patch(kind, name, patch string) { s.Do(s.t, "PATCH", s.path(kind, name), patch) }

// token is that of an account with one rule, in this namespace alone.
func (s *space) token(rule string) string {
	s.Apply(s.t, s.name, manifests(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: small}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: small}, rules: [`+rule+`]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: small}, roleRef: {kind: Role, name: small}, subjects: [{kind: ServiceAccount, name: small}]}`))
	var issued struct{ Status struct{ Token string } }
	must(s.t, json.Unmarshal([]byte(s.Do(s.t, "POST", s.path("ServiceAccount", "small")+"/token", `{"spec": {}}`)), &issued))
	return issued.Status.Token
}

type adapter struct {
	*space
	served *adaptertest.Served
	scope  []string
	undo   bool
}

func start(t *testing.T, documents ...string) adapter {
	t.Parallel()
	return newSpace(t, documents...).serve("", "")
}

func (s *space) serve(readToken, writeToken string) adapter {
	return adapter{space: s, served: adaptertest.Start(s.t, Adapter(), s.file(readToken, writeToken), adaptertest.FloorDown), scope: []string{"*", glob.Cluster}}
}

func (a adapter) within(scope ...string) adapter { a.scope = scope; return a }

// call takes its arguments in YAML, for want of quotes.
func (a adapter) call(tool, args string) *adapterv1.Call {
	values, err := yamlDocuments(args)
	must(a.t, err)
	call := a.served.Call(tool, asJSON(values[0]).GetText())
	call.Scope, call.ReadScope, call.Undo = a.scope, a.scope, a.undo
	return call
}

func manifestArgs(documents ...string) string {
	return `{manifest: ` + asJSON(manifests(documents...)).GetText() + `}`
}

func (a adapter) read(tool, args string) *adapterv1.ReadResponse {
	a.t.Helper()
	response := a.served.Read(a.call(tool, args))
	if response.GetFailure() != nil {
		a.t.Fatalf("%s %s: %v", tool, args, response.GetFailure())
	}
	return response
}

func (a adapter) resolve(tool, args string) *adapterv1.ResolveResponse {
	response, err := a.served.Client.Resolve(a.t.Context(), &adapterv1.ResolveRequest{Call: a.call(tool, args)})
	must(a.t, err)
	return response
}

// refuses returns the message.
func (a adapter) refuses(tool, args, kind, text string) string {
	a.t.Helper()
	failure := a.served.Preview(a.call(tool, args)).GetFailure()
	if slices.Contains([]string{"k8s_get", "k8s_list", "k8s_logs", "k8s_events"}, tool) {
		failure = a.served.Read(a.call(tool, args)).GetFailure()
	}
	if !strings.HasSuffix(failure.GetKind().String(), kind) || !strings.Contains(failure.GetMessage(), text) {
		a.t.Errorf("%s %.200s: want %s with %q, got %v", tool, args, kind, text, failure)
	}
	return failure.GetMessage()
}

func (a adapter) preview(tool, args string) *adapterv1.Preview {
	a.t.Helper()
	response := a.served.Preview(a.call(tool, args))
	if response.GetFailure() != nil {
		a.t.Fatalf("%s %.200s: %v", tool, args, response.GetFailure())
	}
	return response.GetPreview()
}

// facts are those of the first object that changes.
func (a adapter) facts(tool, args string) *kubernetesv1.ObjectFacts {
	a.t.Helper()
	facts := &kubernetesv1.Facts{}
	must(a.t, protojson.Unmarshal([]byte(a.preview(tool, args).GetFactsJson()), facts))
	return facts.GetObjects()[0]
}

// attempt applies a change, and observes until the cluster has settled or given up.
func (a adapter) attempt(tool, args string) (*adapterv1.Preview, *adapterv1.ObserveResponse) {
	a.t.Helper()
	preview, call := a.preview(tool, args), a.call(tool, args)
	if again := a.preview(tool, args); again.GetAfterJson() != preview.GetAfterJson() {
		a.t.Fatalf("two previews differ:\n%s\n%s", preview.GetAfterJson(), again.GetAfterJson())
	}
	if applied := a.served.Apply(call, preview.GetStateDigest()); applied.GetFailure() != nil {
		a.t.Fatalf("%s %.200s: %v", tool, args, applied)
	}
	for end := time.Now().Add(time.Minute); ; time.Sleep(30 * time.Millisecond) {
		if seen := a.served.Observe(call, preview.GetBeforeJson(), ""); seen.GetConverging() == "" || seen.GetGivenUp() || time.Now().After(end) {
			return preview, seen
		}
	}
}

// change makes a change that must verify, and returns its undo.
func (a adapter) change(tool, args string) *adapterv1.Undo {
	a.t.Helper()
	preview, seen := a.attempt(tool, args)
	if seen.GetStateJson() != preview.GetAfterJson() || seen.GetConverging() != "" || preview.GetUndoable() != (seen.GetUndo() != nil) {
		a.t.Fatalf("expected %v\nobserved %v", preview, seen)
	}
	return seen.GetUndo()
}

func (a adapter) takeBack(undo *adapterv1.Undo) {
	a.t.Helper()
	if a.undo = true; undo == nil || a.preview(undo.GetTool(), undo.GetArgsJson()).GetStateDigest() != undo.GetStateDigest() {
		a.t.Fatalf("the undo is missing, or its digest isn't that of its preview: %v", undo)
	}
	a.change(undo.GetTool(), undo.GetArgsJson())
}

func (s *space) has(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if without, negated := strings.CutPrefix(part, "not "); strings.Contains(text, without) == negated {
			s.t.Errorf("want %q in %.3000s", part, text)
		}
	}
}

func (s *space) equal(got any, want string) {
	s.t.Helper()
	if fmt.Sprint(got) != want {
		s.t.Errorf("got %v, want %s", got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode(t testing.TB, call *adapterv1.Call) proto.Message {
	row, _ := tools.Lookup(call.GetTool())
	args, err := row.Decode(call.GetArgsJson(), 64)
	must(t, err)
	return args
}
