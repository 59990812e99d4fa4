package review_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/cli"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/review"
)

// folder takes names and texts by turns.
func folder(t testing.TB, data string, files ...string) string {
	dir := t.TempDir()
	for files = append(files, "data.yaml", data); len(files) > 0; files = files[2:] {
		if err := os.WriteFile(filepath.Join(dir, files[0]), []byte(files[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// run wants an exit code and some phrases, with any run of spaces taken for one.
func run(t testing.TB, code int, args []string, phrases ...string) {
	t.Helper()
	var out strings.Builder
	got := cli.Run(t.Context(), append([]string{"policy"}, args...), nil, &out, &out)
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, phrase := range phrases {
		if absent, negated := strings.CutPrefix(phrase, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q", phrase)
			got = -1
		}
	}
	if got != code {
		t.Errorf("%v: want exit code %d, got %d:\n%s", args, code, got, out.String())
	}
}

const sizeRule = `# METADATA
# custom:
#   tools: [git_commit]
package interlock.rules.size

deny contains {"id": "reason", "message": "say more"} if input.reason == "x"

require_approval contains {"id": "size", "message": "it is long", "approvers": 2} if {
	input.preview.facts.lines_added > 2
}
`

func TestEveryRecipeIsSoundAndFullyTested(t *testing.T) {
	t.Parallel()
	recipes, _ := filepath.Glob(testbed.Root(t) + "/policies/recipes/*")
	for _, recipe := range recipes {
		run(t, 0, []string{"check", recipe, "--strict"}, "warnings: 0")
		run(t, 0, []string{"test", recipe, "--min-coverage", "100"}, "!cases passed: 0")
	}
	if run(t, 0, []string{"check", testbed.Root(t) + "/policies/starter", "--strict"}); len(recipes) < 4 {
		t.Errorf("the recipes are %v", recipes)
	}
}

func TestManualsFirstGrantRuleAndTestsPass(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(testbed.Root(t) + "/docs/policy.md")
	var files []string
	for _, example := range regexp.MustCompile("(?s)`policy/(ticket[\\w.]+|data.yaml)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(string(page), 4) {
		files = append(files, example[1:]...)
	}
	if err != nil || len(files) != 8 {
		t.Fatal(err, files)
	}
	run(t, 0, []string{"test", folder(t, files[1], files[2:]...)}, "Rego tests passed: 2; cases passed: 1; cases failed: 0; coverage: 100%")
}

func TestCheckWarnsOfWhatHasNoEffect(t *testing.T) {
	t.Parallel()
	dead := folder(t, Edited(Required, "roles:\n", `roles:
  idle: {}
  nowhere: {tools: [git_log]}
  eager: {zones: [dev], tools: [git_log, k8s_scale], namespaces: ["*"]}
  robot: {rights: [stop]}
`, "bindings:\n", `bindings:
  - {role: nowhere, subjects: ["agent:a"]}
  - {role: eager, subjects: ["agent:a"]}
  - {role: robot, subjects: ["agent:a"]}
`, `tools: ["*"], namespaces: ["*"], rights: [approve, `, "rights: [", "mutations:\n", "mutations:\n  postgres_write: {}\n"))
	run(t, 0, []string{"check", dead}, "data.yaml:5 the role idle is bound to nobody", "nowhere needs both", "eager can't use k8s_scale", "!use git_log",
		"robot has rights", "postgres_write is opted in, but nobody", "git_commit needs approval, which nobody can give on demo")
	run(t, 1, []string{"check", dead, "--strict", "-o", "json"}, `"failed": true`)
	run(t, 1, []string{"check", folder(t, "zoness: {}"), "-o", "markdown"}, "doesn't load", "data.yaml:1")
}

func TestCasesFailForTheRightReasonsAndCountTowardCoverage(t *testing.T) {
	t.Parallel()
	const commit = "principal: agent:demo, component: demo, tool: git_commit, args: {branch: a, message: m, files: [{path: a, content: a}]}, "
	try := func(code int, written string, phrases ...string) {
		t.Helper()
		run(t, code, []string{"test", folder(t, Standing(), "size.rego", sizeRule, "a_test.yaml", "\ufeffcases:\r\n  - {"+written+"}\r\n")}, phrases...)
	}
	try(0, commit+"expect: allowed", "cases passed: 1", "size.rego 33 6, 8")
	try(0, commit+"preview: {facts: {lines_added: 3}}, expect: needs_approval, approvers: 2, rules: [size]", "size.rego 66 6")
	try(0, commit+"activity: {suspect_text_from: logs}, expect: needs_approval")
	try(0, commit+"preview: {irreversible: true}, expect: refused, code: irreversible")
	try(0, commit+"originator: user:admin, expect: refused")
	try(1, commit+"reason: x, expect: allowed", "a_test.yaml:2", "but it is refused POLICY: denied by policy: say more")
	try(1, commit+"reason: x, expect: refused, rules: [other]", "[reason] fired")
	try(1, commit+"expect: refused, code: POLICY", "but it is allowed")
	try(1, strings.Replace(commit, "branch", "brnach", 1)+"expect: refused", "the call itself is wrong")
	try(1, commit+"preview: {facts: {lines: 3}}, expect: allowed", "a_test.yaml:2", "lines: unknown field")
	try(1, commit+"expected: allowed", "expected")
	run(t, 1, []string{"test", folder(t, Standing(), "size.rego", sizeRule), "--min-coverage", "50"}, "below 50%")
}

func TestExplainNamesEveryObstacleWithItsLine(t *testing.T) {
	t.Parallel()
	dir := folder(t, Standing(`tools: ["git_*"], namespaces: ["*"]`, `tools: ["git_*"], namespaces: ["fix/*"]`), "size.rego", sizeRule)
	run(t, 0, []string{"explain", dir, "agent:demo", "demo", "git_commit", Commit("main", "a", "a").GetArgsJson(), "--reason", "x"},
		"is refused OUT_OF_SCOPE", "floor live state only", "scope refuses "+dir+"/data.yaml:3, "+dir+"/data.yaml:5", "opt_in passes "+dir+"/data.yaml:15",
		"size deny "+dir+"/size.rego:6 fires say more (reason)", "size.rego:8 not asked", "preview unknown")
	run(t, 0, []string{"explain", dir, "agent:demo", "demo", "git_log", "-o", "json"}, `"verdict": "allowed"`)
}

func TestDiffSaysWhoGainsWhatWhere(t *testing.T) {
	t.Parallel()
	old := folder(t, Edited(Required, `["git_*"], namespaces: ["*"]`, `[git_log, git_commit], namespaces: ["fix/*"]`), "size.rego", sizeRule)
	now := folder(t, Standing(`["git_*"], namespaces: ["*"]`, `[git_commit], namespaces: ["fix/*", "@here|<b>"]`)+"settings: {git_mass_deletion: {max_files: 99}}\n")
	run(t, 2, []string{"diff", old, now, "--fail-on-widening"}, "agent:demo gains git_commit demo @here|<b>", "agent:demo loses git_log demo fix/*",
		"opt-in git_commit approval required standing yes", "git_mass_deletion.max_files 20 99 yes", "rules size enforced yes", "!user:approver")
	run(t, 0, []string{"diff", old, now, "-o", "markdown"}, "| `agent:demo` | `gains` | `git_commit` | `demo` | `@here\\x7c<b>` |")
	reworded := folder(t, "# A comment\n"+Edited(Required, `["git_*"], namespaces: ["*"]`, `[git_commit, git_log], namespaces: ["fix/*"]`), "other.rego", strings.ReplaceAll(sizeRule, "\n\n", "\r\n\r\n# why\r\n"))
	run(t, 0, []string{"diff", old, reworded, "--fail-on-widening"}, "Changes: 0")
	run(t, 0, []string{"diff", folder(t, Standing()), folder(t, Required, "size.rego", sizeRule), "--fail-on-widening"}, "Changes: 2")
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomPolicy changes one of its choices from one variant to the next.
func randomPolicy(seed, variant uint64) (data, rules string) {
	base, varied := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, variant))
	changed, n := varied.IntN(8), 0
	one := func(choices ...string) string {
		usual := pick(base, choices...)
		if n++; variant > 0 && n-1 == changed {
			return pick(varied, choices...)
		}
		return usual
	}
	data = Edited(Required, "allow: [read, mutate]", "allow: "+one("[read, mutate]", "[read, mutate]", "[read]"),
		`tools: ["git_*"], namespaces: ["*"]`, "tools: "+one(`["git_*"]`, `["git_*"]`, "[git_log, git_commit]", "[git_read_file]")+", namespaces: "+one(`["*"]`, `["fix/*", main]`, `["fix/a*"]`),
		`"agent:demo", "agent:other"`, one(`"agent:demo", "agent:other"`, `"agent:demo"`),
		"  git_commit: {approval: required}\n", one("  git_commit: {approval: standing}\n", "  git_commit: {approval: standing}\n", "  git_commit: {}\n", ""))
	return one("", "", "read_posture: team\n") + data, strings.Replace(sizeRule, "> 2", one("> 2", "> 0", "> 9"), 1) +
		one("", `deny_change contains {"id": "busy", "message": "enough"} if input.activity.mutations > 1000`)
}

func randomCall(r *rand.Rand) (string, *gatev1.ProposeRequest) {
	branch := pick(r, "main", "fix/a", "fix/b", "other")
	request := []*gatev1.ProposeRequest{
		Dry(Commit(branch, "f", strings.Repeat("line\n", 1+r.IntN(4)))), Dry(Commit(branch, "g", "g\n")), Call("git_log", `{"ref": "`+branch+`"}`), Read(),
		Dry(Call("git_delete_branch", `{"branch": "`+branch+`"}`)), Call("git_log", `{"nonsense": 1}`),
	}[r.IntN(6)]
	request.Reason = pick(r, "x", "", "")
	return pick(r, Agent, Agent, OtherAgent), request
}

func TestDiffMissesNoWidening(t *testing.T) {
	t.Parallel()
	compile := func(data, rules string) *policy.Bundle {
		bundle, err := policy.Compile(t.Context(), policy.NewFiles(map[string][]byte{"data.yaml": []byte(data), "a.rego": []byte(rules)}), "")
		if err != nil {
			t.Fatal(err)
		}
		return bundle
	}
	r, widened, narrowed := rand.New(rand.NewPCG(1, 2)), 0, 0
	for seed := range uint64(25) {
		pair := []*policy.Bundle{compile(randomPolicy(seed, 0)), compile(randomPolicy(seed, 1))}
		for i, old := range pair {
			now, wider := pair[1-i], false
			for range 60 {
				name, request := randomCall(r)
				c := pipeline.Case{Who: identity.Principal{Name: name}, Request: request}
				wider = wider || pipeline.NewBench(old).Try(t.Context(), c).Verdict == pipeline.Refused && pipeline.NewBench(now).Try(t.Context(), c).Verdict != pipeline.Refused
			}
			switch report := review.Diff(old, now); {
			case wider && !report.Widens:
				t.Errorf("seed %d: %v", seed, report)
			case wider:
				widened++
			case !report.Widens && old.Revision != now.Revision:
				narrowed++
			}
		}
	}
	if widened == 0 || narrowed == 0 {
		t.Errorf("%d pairs widened, and %d only narrowed", widened, narrowed)
	}
}

func TestReplayAgreesWithTheRealGate(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	for _, branch := range []string{"fix/a", "fix/b", "other"} {
		w.Git("branch", branch, "main")
	}
	var earlier []*pipeline.Past
	judged, seen := 0, 0
	for seed := range uint64(8) {
		w.SetPolicy(randomPolicy(seed, 0))
		_, bundle, err := w.Settings().PolicyFolder().Load(t.Context())
		w.Must(err)
		r := rand.New(rand.NewPCG(3, 4)) // the same calls under each policy
		session, _ := w.As(Approver).Session(nil)
		for i := range 80 {
			if name, request := randomCall(r); i%8 == 0 {
				session.Send(request)
			} else {
				w.As(name).Send(request)
			}
		}
		byTrace := map[string]*pipeline.Past{}
		var now []*pipeline.Past
		records := w.Records(nil)
		for _, record := range records[seen:] {
			past, err := pipeline.ReadPast(record)
			if w.Must(err); past == nil {
				continue
			}
			if own := pipeline.NewBench(bundle).Replay(t.Context(), past); past.Then.Verdict != "" && (own.Verdict != past.Then.Verdict || own.Approvers != past.Then.Approvers) {
				t.Fatalf("%v replays as %+v", record, own)
			}
			if first := byTrace[record.GetTraceId()]; first == nil { // a read that its adapter refused has two records
				byTrace[record.GetTraceId()], now = past, append(now, past)
			}
		}
		for i, past := range earlier {
			foretold, actual := pipeline.NewBench(bundle).Replay(t.Context(), past), now[i].Then
			if past.Then.Verdict == "" || actual.Verdict == "" || foretold.Verdict == pipeline.Unknown {
				continue
			}
			if judged++; foretold.Verdict != actual.Verdict || foretold.Approvers != actual.Approvers {
				t.Errorf("%v: replay foretold %+v, and the gate said %+v", past.Request, foretold, actual)
			}
		}
		earlier, seen = now, len(records)
	}
	if judged < 200 {
		t.Errorf("only %d calls could be foretold", judged)
	}
}

func TestReplayShadowAndExplainReadTheGateOrAnExport(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing("  git_delete_branch: {approval: required}\n", ""), Rules: strings.Replace(sizeRule, "#   tools", "#   mode: shadow\n#   tools", 1)})
	w.As(Agent).Send(Commit("fix", "a", "1\n2\n3\n")).Is("VERIFIED")
	w.As(Agent).Send(Commit("main", "b", "b")).Is("NEEDS_APPROVAL")
	w.As(Agent).Send(Call("git_delete_branch", `{"branch": "fix"}`)).Is("NOT_OPTED_IN")
	w.As(Agent).Send(Read()).Is("OK")
	w.Contains(w.As(Auditor).Do("policy", "replay", string(w.Dir), "--fail-on-widening"), "same: 4; wider: 0; narrower: 0; unknown: 0")
	w.Contains(strings.Join(strings.Fields(w.As(Auditor).Do("policy", "shadow")), " "), "Of 3 calls", "1 size ask git_commit agent:demo demo")

	export, candidate := filepath.Join(folder(t, "", "log", w.As(Auditor).Do("audit", "export")), "log"), folder(t, Standing(), "size.rego", sizeRule)
	run(t, 2, []string{"replay", candidate, "--from", export, "--fail-on-widening"}, "narrower: 1; unknown: 1",
		"1 allowed needs_approval of 2 git_commit", "1 refused NOT_OPTED_IN unknown git_delete_branch")
	var dispatch int64
	for _, record := range w.Records(nil) {
		if record.GetKind() == "dispatch" {
			dispatch = record.GetSeq()
		}
	}
	run(t, 0, []string{"explain", candidate, "--from", export, "--record", fmt.Sprint(dispatch)}, "At the time it was allowed", "size.rego:8 fires it is long")
	w.Contains(w.As(Auditor).Do("policy", "explain", candidate, "--record", fmt.Sprint(dispatch)), "needs_approval of 2")
	run(t, 1, []string{"explain", candidate, "--from", export, "--record", "1"}, "there is no record 1")
}
