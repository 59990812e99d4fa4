package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// here marks the line that an error must name. It is a comment in YAML and in Rego.
const here = "# here"

const soundData = `zones:
  dev: {components: [demo], allow: [read, mutate]}
  prod: {components: [orders], allow: [read]}
roles:
  fixer: {zones: [dev], tools: ["git_*"], namespaces: ["*"]}
  admin: {rights: [admin]}
bindings:
  - {role: fixer, subjects: ["agent:demo"]}
  - {role: admin, subjects: ["user:admin"]}
`

const (
	forCommits = "# METADATA\n# custom:\n#   tools: [git_commit]\npackage interlock.rules.mine\n"
	forAll     = "package interlock.rules.mine\n"
	found      = `{"id": "mine", "message": "no"}`
	denyIf     = "deny contains " + found + " if "
	changeIf   = "deny_change contains " + found + " if "
)

type files map[string]string

func compile(t *testing.T, texts files) (*Bundle, error) {
	t.Helper()
	raw := map[string][]byte{dataFile: []byte(soundData)}
	for name, text := range texts {
		raw[name] = []byte(text)
	}
	return Compile(t.Context(), NewFiles(raw), "")
}

func mustCompile(t *testing.T, texts files) *Bundle {
	t.Helper()
	bundle, err := compile(t, texts)
	must(t, err)
	return bundle
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

func row(t *testing.T, name string) tool.Row {
	t.Helper()
	r, ok := table.Lookup(name)
	if !ok {
		t.Fatalf("no tool %s", name)
	}
	return r
}

func request(t *testing.T, toolName, argsJSON string) Input {
	t.Helper()
	r := row(t, toolName)
	args := r.Args.ProtoReflect().New().Interface()
	must(t, protojson.Unmarshal([]byte(argsJSON), args))
	return Input{
		Row: r, Args: args, Principal: identity.Principal{Name: "agent:demo", Groups: []string{"bots"}},
		Component: "demo", Reason: "a fix", Now: time.Date(2026, time.March, 6, 23, 30, 0, 1, time.UTC),
	}
}

func commitTo(t *testing.T, branch string) Input {
	t.Helper()
	return request(t, "git_commit", `{"branch": "`+branch+`", "message": "m", "files": [{"path": "docs/a.md", "content": "x"}]}`)
}

func change(t *testing.T, factsJSON string) Input {
	t.Helper()
	in := commitTo(t, "main")
	const state = `{"branch_exists": true, "changed": [], "files": []}`
	in.Preview = &adapterv1.Preview{
		Targets:    []*adapterv1.Target{{Namespace: "main", Kind: "file", Name: "docs/a.md"}},
		BeforeJson: state, AfterJson: state, FactsJson: factsJSON,
	}
	return in
}

func judge(t *testing.T, bundle *Bundle, in Input) Judgement {
	t.Helper()
	j, err := bundle.Judge(in, time.Minute)
	must(t, err)
	return j
}

func wantIDs(t *testing.T, findings []*gatev1.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range findings {
		got = append(got, finding.GetId())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the findings %q, want %q", got, want)
	}
}
