package policy

import (
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/interlock/interlock/policies"
)

func manual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../../../../docs/policy.md")
	must(t, err)
	return string(page)
}

func TestManualsExamplesDoWhatItSays(t *testing.T) {
	page, texts := manual(t), files{}
	examples := regexp.MustCompile("(?s)`policy/([\\w.]+)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(page, -1)
	if want := strings.Count(page, "```yaml") + strings.Count(page, "```rego"); len(examples) != want {
		t.Fatalf("%d of %d examples name their file", len(examples), want)
	}
	for _, example := range examples {
		if !isCaseFile(example[1]) { // package review runs that one
			texts[example[1]] += example[2]
		}
	}
	mustCompile(t, files{dataFile: examples[0][2]})
	bundle, in := mustCompile(t, texts), commitTo(t, "fix/a")
	if scope := bundle.Scope(in.Principal, "demo", in.Row); !scope.Match("fix/a") || scope.Match("main") || bundle.Tests != 2 {
		t.Errorf("the agent commits to %v, and %d tests passed", scope, bundle.Tests)
	}
	wantIDs(t, judge(t, bundle, in).Denials, "ticket")
	in.Reason = "OPS-12"
	wantIDs(t, judge(t, bundle, in).Denials)
	wantIDs(t, judge(t, bundle, change(t, `{"files_deleted": 5, "lines_added": 200}`)).Approvals)
	wantIDs(t, judge(t, bundle, change(t, `{"files_deleted": 6, "lines_added": 201}`)).Approvals, "git_mass_deletion", "size")
}

func TestManualNamesEveryKeyAndField(t *testing.T) {
	var names []string
	for key := range reflect.TypeFor[data]().Fields() {
		name := key.Tag.Get("yaml")
		names = append(names, "`"+name)
		if key.Type.Kind() != reflect.String && name != "settings" {
			for inner := range key.Type.Elem().Fields() {
				names = append(names, "`"+name+`\S+`+inner.Tag.Get("yaml"))
			}
		}
	}
	s, err := inputSchema(row(t, "git_commit"), true)
	must(t, err)
	input := inputShape("input", s, nil)
	for _, object := range []*shape{input, input.fields["preview"].only(), input.fields["activity"].only()} {
		for _, inner := range object.fields {
			names = append(names, "`"+inner.only().name)
		}
	}
	for _, name := range names {
		if !regexp.MustCompile(`\n\| ` + name).MatchString(manual(t)) {
			t.Errorf("no table has a row for %s", name)
		}
	}
}

func TestStarterLoadsAndRunsNothingUnasked(t *testing.T) {
	starter, err := fs.Sub(policies.Starter, "starter")
	must(t, err)
	folder := newFolder(t, nil)
	must(t, os.CopyFS(folder.Path, starter))
	for name, optIn := range load(t, folder).optIns {
		if optIn.Standing {
			t.Errorf("%s is standing", name)
		}
	}
}

func TestShippedRulesPassTheirOwnTests(t *testing.T) {
	shipped := os.DirFS("../../../../policies/builtin")
	names, err := fs.Glob(shipped, "*/*_test.rego")
	must(t, err)
	texts := files{}
	for _, name := range append(names, "k8s_test.rego") {
		text, err := fs.ReadFile(shipped, name)
		must(t, err)
		// A bundle may not write under builtin, even its tests.
		texts[name] = strings.Replace(string(text), "package interlock.rules.builtin.", "package shipped.", 1)
	}
	if mustCompile(t, texts).Tests == 0 {
		t.Error("no test ran")
	}
}
