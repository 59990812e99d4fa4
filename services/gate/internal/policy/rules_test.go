package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
)

func TestOrdinaryRegoLoadsAndDecides(t *testing.T) {
	const library = "package lib\nis_main(args) if args.branch == \"main\"\nunused(x) := x\nspare := 1"
	const data = soundData + "settings:\n  mine: {branches: [main, \"1.0\"], by_zone: {dev: main}, none: [], until: 2026-04-01, enabled: true}\n"
	// Each denies a commit to main, and not one to another branch.
	const isMain = `input.args.branch == "main"`
	for name, rule := range map[string]string{
		"equality":        denyIf + isMain,
		"tool guard":      denyIf + `{ input.tool == "git_commit"; ` + isMain + " }",
		"negated helper":  denyIf + "not fine\nfine if input.args.branch != \"main\"",
		"default":         denyIf + "not fine\ndefault fine := false\nfine if input.args.branch != \"main\"",
		"else":            denyIf + "risk > 1\nrisk := 2 if " + isMain + " else := 1",
		"library":         "import data.lib\n" + denyIf + "lib.is_main(input.args)",
		"imported input":  "import rego.v1\nimport input.args\n" + denyIf + `args.branch == "main"`,
		"set lookup":      "frozen := {\"main\"}\n" + denyIf + "frozen[input.args.branch]",
		"partial set":     "frozen contains \"main\"\n" + denyIf + "input.args.branch in frozen",
		"partial object":  "size[f.path] := count(f.content) if some f in input.args.files\n" + denyIf + `{ size["docs/a.md"] == 1; ` + isMain + " }",
		"dotted head":     "is.main if " + isMain + "\n" + denyIf + "is.main",
		"comprehensions":  denyIf + `{ {f.path | some f in input.args.files} == {"docs/a.md"}; {k: v | some k, v in input.args}.branch == "main" }`,
		"every":           denyIf + `{ every f in input.args.files { not f.delete }; ` + isMain + " }",
		"destructuring":   denyIf + `{ [zone, args] := [input.zone, input.args]; zone == "dev"; args.branch == "main" }`,
		"mixed pair":      denyIf + `[input.zone, input.args.branch] == ["dev", "main"]`,
		"set of pairs":    denyIf + `[input.zone, input.args.branch] in {["dev", "main"], ["prod", "x"]}`,
		"unpacked pairs":  denyIf + `{ some [zone, branch] in [["dev", "main"]]; input.zone == zone; input.args.branch == branch }`,
		"indexed pair":    "pair := [\"dev\", \"main\"]\n" + denyIf + "{ input.zone == pair[0]; input.args.branch == pair[1] }",
		"walk":            denyIf + `{ walk(input.args, [_, value]); value == "main" }`,
		"object.get":      denyIf + `object.get(input, ["args", "branch"], "") == "main"`,
		"object.union":    denyIf + `object.union(input.args, {"extra": input.args.branch}).extra == "main"`,
		"function cases":  "rank(\"main\") := 2\nrank(b) := 1 if b != \"main\"\n" + denyIf + "rank(input.args.branch) > 1",
		"patterns":        denyIf + `{ glob.match("ma*", ["/"], input.args.branch); regex.match("^m", lower(split(input.args.branch, "/")[0])) }`,
		"set arithmetic":  denyIf + `{ count({r | some r in input.roles} & {"fixer"}) == 1; "main" in ({input.args.branch} - {"x"}) }`,
		"local time":      denyIf + `{ time.weekday([input.now, "Asia/Tokyo"]) == "Saturday"; ` + isMain + " }",
		"caller":          denyIf + `{ [input.principal, input.groups, input.component, input.reason, input.effect] == ["agent:demo", ["bots"], "demo", "a fix", "mutate"]; ` + isMain + " }",
		"named caller":    denyIf + `{ input.principal == "agent:demo"; "bots" in input.groups; ` + isMain + " }",
		"left-out fields": denyIf + `{ input.args.base == ""; input.args.files[0].edits == []; ` + isMain + " }",
		"list setting":    denyIf + "input.args.branch in data.settings.mine.branches",
		"keyed setting":   denyIf + "input.args.branch == data.settings.mine.by_zone[input.zone]",
		"empty setting":   denyIf + "{ not input.args.branch in data.settings.mine.none; data.settings.mine.enabled; " + isMain + " }",
		"date setting":    denyIf + `{ input.now < time.parse_ns("2006-01-02", data.settings.mine.until); ` + isMain + " }",
		"absent setting":  denyIf + `input.args.branch == object.get(data.settings.mine, "branch", "main")`,
		"built member":    "deny contains m if { " + isMain + `; m := {"id": "mine", "message": sprintf("%s", [input.zone])} }`,
		"member function": "no(m) := {\"id\": \"mine\", \"message\": m}\ndeny contains no(input.zone) if " + isMain,
		"template":        `deny contains {"id": "mine", "message": $"not {input.args.branch}"} if ` + isMain,
		"own metadata":    "# METADATA\n# title: mine\ndeny contains {\"id\": rego.metadata.rule().title, \"message\": \"no\"} if " + isMain,
		"print":           denyIf + "{ print(input.args); " + isMain + " }",
		"test beside it":  denyIf + isMain + "\ntest_main if { count(deny) == 1 with input.args.branch as \"main\" }\ntodo_test_more if false",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			texts := files{"rule.rego": forCommits + rule, "lib/lib.rego": library}
			if strings.Contains(rule, "data.settings") {
				texts[dataFile] = data
			}
			bundle := mustCompile(t, texts)
			wantIDs(t, judge(t, bundle, commitTo(t, "main")).Denials, "mine")
			wantIDs(t, judge(t, bundle, commitTo(t, "fix")).Denials)
		})
	}
}

func TestRulesSeeOnlyTheirToolsAndStage(t *testing.T) {
	bundle := mustCompile(t, files{
		"commits.rego": forCommits + denyIf + "true\n" +
			`deny_change contains {"id": "change", "message": "no"} if input.preview.targets[_].namespace == "main"` + "\n" +
			`require_approval contains {"id": "two", "message": "ask", "approvers": 2}`,
		"all.rego": "package interlock.rules.all\n" +
			`deny contains {"id": "guarded", "message": "no"} if { input.tool == "git_grep"; input.args.pattern == "key" }` + "\n" +
			`deny contains {"id": "path", "message": "no"} if object.get(input.args, "path", "") == ".env"`,
	})
	wantIDs(t, judge(t, bundle, commitTo(t, "main")).Denials, "mine")
	wantIDs(t, judge(t, bundle, request(t, "git_branches", `{}`)).Denials)
	wantIDs(t, judge(t, bundle, request(t, "git_grep", `{"pattern": "key", "path": ".env"}`)).Denials, "guarded", "path")
	j := judge(t, bundle, change(t, `{"files_deleted": 0}`))
	wantIDs(t, j.Denials, "change")
	wantIDs(t, j.Approvals, "two")
	if j.Approvers != 2 {
		t.Errorf("got %d approvers, want 2", j.Approvers)
	}
}

func TestShadowRuleIsRecordedAndNotEnforced(t *testing.T) {
	bundle := mustCompile(t, files{"rule.rego": "# METADATA\n# custom: {mode: shadow, tools: [git_commit]}\n" + forAll +
		denyIf + "to_number(input.args.branch) > 1\nrequire_approval contains " + found})
	for want, in := range map[string][]Input{
		"mine":         {commitTo(t, "2"), change(t, `{"files_deleted": 0}`)},
		"shadow_error": {commitTo(t, "main")},
	} {
		for _, in := range in {
			j := judge(t, bundle, in)
			wantIDs(t, append(j.Denials, j.Approvals...))
			if wantIDs(t, j.Shadow, want); !t.Failed() && !j.Shadow[0].GetShadow() {
				t.Error("the finding isn't marked as a shadow")
			}
		}
	}
}

func TestRuleThatCannotBeEvaluatedIsAnError(t *testing.T) {
	noAfter := change(t, `{"files_deleted": 0}`)
	noAfter.Preview.AfterJson = ""
	bareFile := change(t, `{"files_deleted": 0}`)
	bareFile.Preview.BeforeJson = `{"files": [{"path": "a"}]}`
	for name, c := range map[string]struct {
		rule string
		in   Input
		want string
	}{
		"built-in's error":    {denyIf + "to_number(input.args.branch) > 1", commitTo(t, "main"), "to_number"},
		"error under not":     {denyIf + `not regex.match(input.args.branch, "")`, commitTo(t, "("), "regex.match"},
		"conflict":            {"x := input.zone\nx := input.reason\n" + denyIf + `x == ""`, commitTo(t, "main"), "conflict"},
		"blank message":       {`deny contains {"id": "a", "message": input.args.base}`, commitTo(t, "main"), "each member"},
		"computed key":        {`deny contains {"id": "a", "message": "b", input.zone: 1}`, commitTo(t, "main"), `unknown key "dev"`},
		"too many approvers":  {`require_approval contains {"id": "a", "message": "b", "approvers": count(input.reason) * 9}`, change(t, `{"files_deleted": 0}`), "from 1 to 10"},
		"missing fact":        {changeIf + "input.preview.facts.new_branch", change(t, `{"files_deleted": 0}`), "input.preview.facts.new_branch"},
		"shipped rule's fact": {"", change(t, `{}`), "input.preview.facts.files_deleted"},
		"fact as text":        {"", change(t, `{"files_deleted": "0"}`), "no number"},
		"missing after":       {changeIf + "input.preview.after.branch_exists", noAfter, "input.preview.after.branch_exists"},
		"missing in an item":  {changeIf + `input.preview.before.files[_].mode == "120000"`, bareFile, "files[_].mode"},
		"broken facts":        {"", change(t, `{"files_deleted": `), "the preview"},
		"repeated fact":       {"", change(t, `{"files_deleted": 99, "files_deleted": 0}`), "the preview"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustCompile(t, files{"rule.rego": forCommits + c.rule}).Judge(c.in, time.Minute)
			wantError(t, err, c.want)
		})
	}
}

func TestSlowRuleTimesOut(t *testing.T) {
	bundle := mustCompile(t, files{"rule.rego": forCommits + denyIf + "{ n := numbers.range(1, 5000); n[_] + n[_] + n[_] < 0 }"})
	_, err := bundle.Judge(commitTo(t, "main"), 10*time.Millisecond)
	wantError(t, err, "took more than 10ms")
}

func TestLargeIntegersStayExact(t *testing.T) {
	bundle := mustCompile(t, files{
		dataFile:    soundData + "settings: {most: 9007199254740992}",
		"rule.rego": forCommits + `deny_change contains {"id": sprintf("%v", [n]), "message": "no"} if { n := input.preview.facts.lines_added; n > data.settings.most }`,
	})
	wantIDs(t, judge(t, bundle, change(t, `{"files_deleted": 0, "lines_added": 9007199254740992}`)).Denials)
	wantIDs(t, judge(t, bundle, change(t, `{"files_deleted": 0, "lines_added": 9007199254740993}`)).Denials, "9007199254740993")
}

func TestShippedRuleIsOnAndTakesAThreshold(t *testing.T) {
	shipped := mustCompile(t, nil)
	wantIDs(t, judge(t, shipped, change(t, `{"files_deleted": 20}`)).Approvals)
	wantIDs(t, judge(t, shipped, change(t, `{"files_deleted": 21}`)).Approvals, "git_mass_deletion")
	strict := mustCompile(t, files{dataFile: soundData + "settings: {git_mass_deletion: {max_files: 2}}"})
	wantIDs(t, judge(t, strict, change(t, `{"files_deleted": 3}`)).Approvals, "git_mass_deletion")
}

// Rules are checked against the schema, so a field that only the schema has would silence them.
func TestInputHasEveryFieldOfItsSchema(t *testing.T) {
	var check func(*shape, *ast.Term)
	check = func(s *shape, term *ast.Term) {
		if term == nil || s.kind != "" && ast.ValueName(term.Value) != s.kind {
			t.Errorf("%s is %v, want a %s", s.name, term, s.kind)
			return
		}
		if s.name == "input.preview.before" || s.name == "input.preview.after" || s.name == "input.preview.facts" {
			return // the adapter's part, which is checked on each call
		}
		for key, inner := range s.fields {
			check(inner.only(), term.Get(ast.StringTerm(key)))
		}
		if list, ok := term.Value.(*ast.Array); ok {
			list.Foreach(func(item *ast.Term) { check(s.items.only(), item) })
		}
	}
	bundle := mustCompile(t, nil)
	for _, r := range table.Rows() {
		in := request(t, r.Name, `{}`)
		in.Preview = &adapterv1.Preview{Targets: []*adapterv1.Target{{}}, BeforeJson: "{}", FactsJson: "{}"}
		value, err := bundle.inputValue(in, everything)
		must(t, err)
		s, err := inputSchema(r, true)
		must(t, err)
		check(inputShape("input", s, nil), value)
	}
}

func TestHowFilesAreSavedChangesNoDecision(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":           func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":            func(s string) string { return "\ufeff" + s },
		"comments":       func(s string) string { return "# Café.\n\n" + s + "\n# The end" },
		"trailing space": func(s string) string { return strings.ReplaceAll(s, "\n", "  \n") },
	} {
		t.Run(name, func(t *testing.T) {
			bundle := mustCompile(t, files{dataFile: save(soundData), "rule.rego": save(forCommits + denyIf + "input.args.branch == `main`\n")})
			in := commitTo(t, "main")
			wantIDs(t, judge(t, bundle, in).Denials, "mine")
			wantIDs(t, judge(t, bundle, commitTo(t, "fix")).Denials)
			if bundle.Judges("git_log") || !bundle.Scope(in.Principal, "demo", in.Row).All() {
				t.Error("the METADATA or the grant was misread")
			}
		})
	}
}
