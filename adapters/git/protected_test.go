package git

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const grant = "bindings: [{role: admin, subjects: ['agent:a']}]\n"

// protects checks the fact, and that the class comes with it and only with it.
func (f fixture) protects(call *adapterv1.Call, want ...string) {
	f.T.Helper()
	preview := f.preview(call)
	var facts struct {
		Paths []string `json:"protected_paths"`
	}
	must(f.T, json.Unmarshal([]byte(preview.GetFactsJson()), &facts))
	equal(f.T, fmt.Sprintf("%q", facts.Paths), fmt.Sprintf("%q", want))
	classes := "[]"
	if len(want) > 0 {
		classes = "[APPROVAL_CLASS_CHANGE_ACCESS]"
	}
	equal(f.T, fmt.Sprint(preview.GetClasses()), classes)
}

func TestProtectedPathsHoldHoweverTheyAreSpelled(t *testing.T) {
	f := newFixture(t, `options: {protected_paths: ["Café/*"]}`)
	for _, path := range []string{
		".github/workflows/a.yml", ".gitea/workflows/a.yml", ".gitlab-ci.yml", ".github/CODEOWNERS", "a.rego", "a/b/c.REGO", "a:b.rego",
		"café/a", "cafe\u0301/a", "CODEOWNER\u017f", ".git\u200chub/workflows/a.yml", ".github. /workflows/a.yml", "a.rego.",
		".gitlab-ci.yml::$DATA", "GITHUB~1/workflows/a.yml",
	} {
		f.protects(f.commitCall("fix", put(path, "x"), put("ordinary", "x")), path)
	}
}

func TestProtectedPathsHoldByEveryRoute(t *testing.T) {
	f := newFixture(t)
	for path, text := range map[string]string{"p/a.rego": "package a\n", "p/data.yaml": grant} {
		old := f.Commit("fix", "Old", files{path: "# old\n" + text})
		f.Commit("fix", "New", files{path: "# new\n" + text})
		for _, change := range []args{put(path, "a: b\n"), edit(path, "new", "newer"), remove(path), {"path": path, "restore_from": old}} {
			f.protects(f.commitCall("fix", change), path)
		}
		moved := "q" + path[1:]
		f.protects(f.commitCall("fix", remove(path), put(moved, text)), path, moved)
	}
	f.refuses(f.commitCall("fix", remove("p")), rejected, "no file")
}

func TestPolicyDataIsKnownByItsContent(t *testing.T) {
	f := newFixture(t)
	starter, err := os.ReadFile("../../policies/starter/data.yaml")
	must(t, err)
	for _, text := range []string{
		string(starter), `{"roles": {}}`, `"\x72oles": {}`, "<<: {roles: {}}", "a: b\n---\nroles: {}", "settings: {}", "a: [", "a: 1\na: 2",
		strings.Repeat("# padding\n", 110_000),
	} {
		f.protects(f.commitCall("fix", put("any/where/Data.yaml", text)), "any/where/Data.yaml")
	}
}

func TestProtectedPathsHoldThroughSymlinks(t *testing.T) {
	f := newFixture(t)
	old := f.Commit("fix", "Links", files{
		"120000 .github": "ci", "120000 policy/data.yaml": "../step", "120000 step": "grants.txt", "grants.txt": grant,
		"120000 gone": "docs", "120000 docs/up": "..",
	})
	f.Commit("fix", "Unlink", files{"gone": gittest.Deleted})
	f.protects(f.commitCall("fix", put("ci/workflows/a.yml", "x")), "ci/workflows/a.yml")
	f.protects(f.commitCall("fix", put("grants.txt", "")), "grants.txt")
	f.protects(f.commitCall("fix", remove(".github")), ".github")
	f.protects(f.commitCall("fix", args{"path": "gone", "restore_from": old}), "gone")
	f.protects(f.commitCall("fix", put("ci/notes.md", "x"), put("docs/a.md", "x")))
}

func TestOrdinaryCommitsBesideProtectedPathsAskNobody(t *testing.T) {
	f := newFixture(t, `options: {protected_paths: ["secure/*"]}`)
	f.Commit("fix", "Policy", files{"p/a.rego": "package a\n", "p/data.yaml": grant})
	f.protects(f.commitCall("fix",
		put("p/README.md", grant), put("p/a.rego", "package a\n"), put("site/data.yaml", "menu: {roles: [cook]}\n"), put("list/data.yaml", "- roles\n"),
		put("empty/data.yaml", ""), put("metadata.yaml", grant), put(".github/ISSUE_TEMPLATE/bug.md", "x"), put("insecure/a", "x"), put("a.rego.md", "x"), remove("run.sh")))
}

func TestPullRequestThatTouchesAProtectedPathNeedsAPerson(t *testing.T) {
	f, _ := newHubFixture(t)
	f.Commit("rules", "Rule", files{"a.rego": "x", "p/data.yaml": grant})
	f.Commit("rules", "Cover", files{"README.md": "x"})
	f.protects(f.pullCall("rules", nil), "a.rego", "p/data.yaml")

	// A file that has become a policy on the base, after the preview.
	f.Commit("fix", "Data", files{"q/data.yaml": "a: b\n"})
	call := f.pullCall("fix", nil)
	f.protects(call)
	unasked := f.preview(call)
	f.Commit("main", "Policy", files{"q/data.yaml": grant})
	f.protects(call, "q/data.yaml")
	f.doesNotApply(call, unasked, stateChanged, "since the preview")
}
