package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// wantMistake checks that one line of the error has both the marked place and the words.
func wantMistake(t *testing.T, texts files, words string) {
	t.Helper()
	place := "(no line is marked)"
	for name, text := range texts {
		if before, _, ok := strings.Cut(text, here); ok {
			place = fmt.Sprintf("%s:%d: ", name, strings.Count(before, "\n")+1)
		}
	}
	_, err := compile(t, texts)
	if !slices.ContainsFunc(strings.Split(fmt.Sprint(err), "\n"), func(line string) bool {
		return strings.HasPrefix(line, place) && strings.Contains(line, words)
	}) {
		t.Errorf("got the error %v\nwant %s... %s", err, place, words)
	}
}

func TestMistakeInDataNamesItsLine(t *testing.T) {
	// edit replaces text of soundData, and marks its line.
	edit := func(old, replacement string) string {
		before, after, _ := strings.Cut(soundData, old)
		return before + replacement + strings.Replace(after, "\n", " "+here+"\n", 1)
	}
	add := func(text string) string { return soundData + text + " " + here + "\n" }
	for name, c := range map[string]struct{ data, want string }{
		"unknown key":            {add("mutation: {}"), "unknown key"},
		"unknown key in a role":  {edit("namespaces:", "namespace:"), "unknown key"},
		"repeated key":           {add("zones: {}"), "already defined"},
		"second document":        {add("---") + "mutations: {}\n", "second YAML document"},
		"unquoted star":          {edit(`["*"]`, "[*]"), "in quotes"},
		"value for a list":       {edit("[dev]", "dev"), "must be a list"},
		"unknown posture":        {add("read_posture: open"), `unknown read posture "open"`},
		"unknown effect":         {edit("mutate", "write"), `unknown effect "write"`},
		"nameless zone":          {edit("prod", `""`), "needs a name"},
		"component in two zones": {edit("[orders]", "[demo]"), "in zone dev too"},
		"component pattern":      {edit("[orders]", `["*"]`), "component's name"},
		"unknown zone":           {edit("[dev]", "[staging]"), `unknown zone "staging"; the choices are: dev, prod`},
		"unknown tool":           {edit("git_*", "gti_*"), `unknown tool "gti_*"`},
		"unknown right":          {edit("[admin]", "[admin, root]"), `unknown right "root"`},
		"unknown role":           {edit("role: fixer", "role: fixr"), `unknown role "fixr"`},
		"subject without a kind": {edit("agent:demo", "demo"), "must be agent:NAME"},
		"subject pattern":        {edit("agent:demo", "agent:*"), "must be agent:NAME"},
		"wildcard opt-in":        {add("mutations:\n  \"git_*\": {}"), "no wildcard"},
		"opt-in for a Read":      {add("mutations:\n  git_log: {}"), "needs no opt-in"},
		"standing on a class":    {add("mutations:\n  git_delete_branch: {approval: standing}"), "delete_data, which always needs approval"},
		"unknown approval":       {add("mutations:\n  git_commit: {approval: none}"), `unknown approval "none"`},
		"opt-in's unknown zone":  {add("mutations:\n  git_commit: {zones: [qa]}"), `unknown zone "qa"`},
		"opt-in's blank zones":   {add("mutations:\n  git_commit:\n    zones:"), "is empty"},
		"no admin":               {strings.Replace(edit("bindings:", "bindings:"), "[admin]", "[audit]", 1), "admin right"},
		"only an agent as admin": {strings.Replace(edit("bindings:", "bindings:"), "user:admin", "agent:admin", 1), "admin right"},
		"empty file":             {here, "admin right"},
		"unread settings":        {add("settings:\n  git_mass_deletoin: {max_files: 1}"), "no rule reads"},
		"unknown setting":        {add("settings:\n  git_mass_deletion: {max_file: 1}"), "unknown key"},
		"setting's type":         {add("settings:\n  git_mass_deletion: {max_files: \"1\"}"), "must be a number"},
		"section's type":         {add("settings:\n  git_mass_deletion: 5"), "must be a mapping"},
		"blank setting":          {add("settings:\n  git_mass_deletion:\n    max_files:"), "is empty"},
		"octal setting":          {add("settings:\n  git_mass_deletion: {max_files: 010}"), "ambiguous"},
	} {
		t.Run(name, func(t *testing.T) { wantMistake(t, files{dataFile: c.data}, c.want) })
	}
}

func TestEveryMistakeInDataIsReportedAtOnce(t *testing.T) {
	_, err := compile(t, files{dataFile: strings.NewReplacer("[dev]", "[qa]", "role: fixer", "role: fixr").Replace(soundData)})
	wantError(t, err, "unknown zone")
	wantError(t, err, "unknown role")
}

func TestMistakeInARuleNamesItsLine(t *testing.T) {
	metadata := func(custom string) string {
		return "# METADATA " + here + "\n# custom:\n#   " + custom + "\n" + forAll + denyIf + "true"
	}
	// Unless a rule marks another line, its last is the one at fault.
	for name, c := range map[string]struct{ rule, want string }{
		"syntax":               {forAll + denyIf + "input.tool === 1", "unexpected"},
		"old syntax":           {forAll + "deny[x] { x := 1 }", "`if` keyword is required"},
		"empty file":           {"", "empty"},
		"not UTF-8":            {forAll + "# caf\xe9", "UTF-8"},
		"unsafe variable":      {forAll + denyIf + "branch == 1", "var branch is unsafe"},
		"misspelt field":       {forCommits + denyIf + `input.args.brnach == "main"`, "input.args.brnach"},
		"misspelt under not":   {forCommits + denyIf + `not input.args.brnach`, "input.args.brnach"},
		"another tool's field": {forAll + denyIf + `input.args.branch == "main"`, "custom.tools"},
		"preview in deny":      {forCommits + denyIf + "input.preview.irreversible", "input.preview"},
		"misspelt fact":        {forCommits + changeIf + "input.preview.facts.deleted > 1", "files_deleted"},
		"field in a function":  {forCommits + denyIf + "bad(input.args)\nbad(a) if a.brnach", `no field "brnach"`},
		"field of an item":     {forCommits + denyIf + "{ some f in input.args.files; bad(f) }\nbad(f) if f.pth", `no field "pth"`},
		"field under every":    {forCommits + denyIf + "bad(input.args.files)\nbad(fs) if { every f in fs { f.pth } }", `no field "pth"`},
		"field of a result":    {forCommits + "same(x) := x\n" + denyIf + "same(input.args).brnach", `no field "brnach"`},
		"field after sort":     {forCommits + denyIf + "sort(input.args.files)[0].pth", "pth"},
		"field of a list":      {forCommits + denyIf + "bad(input.args.files)\nbad(fs) if fs.path", "is a list"},
		"field in object.get":  {forCommits + denyIf + `object.get(input.args, "brnach", "") == "main"`, `no field "brnach"`},
		"path in object.get":   {forCommits + denyIf + `object.get(input, ["args", "brnach"], "") == "main"`, `no field "brnach"`},
		"misspelt tool":        {forAll + denyIf + `input.tool == "git_comit"`, `input.tool is never "git_comit"`},
		"misspelt in a set":    {forAll + denyIf + `input.zone in {"dev", "prd"}`, `input.zone is never "prd"`},
		"misspelt role":        {forAll + denyIf + `"fixr" in input.roles`, `never "fixr"`},
		"bare principal":       {forAll + denyIf + `input.principal == "demo"`, "starts with agent:"},
		"prefixed group":       {forAll + denyIf + `"group:bots" in input.groups`, "without group:"},
		"curly quotes":         {forAll + denyIf + `input.reason == “x”`, "curly quote"},
		"field of a text":      {forCommits + denyIf + "bad(input.args)\nbad(a) if a.branch.name", "is a string"},
		"field after or":       {forCommits + "import future.keywords.or\n" + denyIf + "bad(input.args)\nbad(a) if { a.base or a.brnach }", `no field "brnach"`},
		"field after and":      {forCommits + "import future.keywords.and\n" + denyIf + "bad(input.args)\nbad(a) if { a.base and a.brnach }", `no field "brnach"`},
		"field in a not body":  {forCommits + "import future.keywords.not\n" + denyIf + "bad(input.args)\nbad(a) if not a.brnach", `no field "brnach"`},
		"misspelt effect":      {forAll + denyIf + `input.effect != "write"`, `never "write"`},
		"misspelt class":       {forCommits + changeIf + `"publsh" in input.preview.classes`, `never "publsh"`},
		"number against text":  {forCommits + changeIf + `input.preview.facts.files_added > "5"`, "compares a number with a string"},
		"count against text":   {forCommits + denyIf + `count(input.args.files) > "5"`, "compares a number with a string"},
		"in a text":            {forCommits + denyIf + `"WIP" in input.args.message`, "not a list"},
		"missing setting":      {forAll + denyIf + "data.settings.frozen", "neither a rule nor under settings"},
		"grants as data":       {forAll + denyIf + "data.zones.dev", "neither a rule nor under settings"},
		"with outside a test":  {forAll + "odd if input.reason == \"\"\n" + denyIf + `{ odd with input.reason as "" }`, "tests only"},
		"misspelt set":         {forAll + "denny contains " + found + " if true", "nothing uses denny"},
		"misspelt set of text": {forAll + `denied contains "no" if input.reason == ""`, "nothing uses denied"},
		"set that tests use":   {forAll + "test_it if count(denny) == 1\ndenny contains " + found, "nothing uses denny"},
		"allow":                {"package authz\ndefault allow := false", "nothing uses allow"},
		"set from above":       {"package interlock\nrules.mine.deny contains " + found, "nothing uses"},
		"misspelt package":     {"package interlock.rule.mine\n" + denyIf + "true", "would never be asked"},
		"boolean deny":         {forAll + `deny if input.reason == ""`, "write deny contains"},
		"text member":          {forAll + `deny contains "no"`, "each member"},
		"member without id":    {forAll + `deny contains {"message": "no"}`, "each member"},
		"blank id":             {forAll + `deny contains {"id": "", "message": "no"}`, "each member"},
		"approvers in deny":    {forAll + `deny contains {"id": "a", "message": "b", "approvers": 2}`, `unknown key "approvers"`},
		"no approvers":         {forAll + `require_approval contains {"id": "a", "message": "b", "approvers": 0}`, "from 1 to 10"},
		"tool not covered":     {forCommits + denyIf + `input.tool == "git_log"`, "can never fire"},
		"change to a Read":     {forAll + changeIf + `input.tool == "git_log"`, "can never fire"},
		"network":              {forAll + denyIf + `http.send({})`, "http.send is not allowed"},
		"name lookup":          {forAll + denyIf + `net.lookup_ip_addr("")`, "is not allowed"},
		"clock":                {forAll + denyIf + "time.now_ns() > 0", "input.now"},
		"randomness":           {forAll + denyIf + `rand.intn("a", 2) == 1`, "is not allowed"},
		"environment":          {forAll + denyIf + "opa.runtime().env", "is not allowed"},
		"off the allowlist":    {forAll + denyIf + `io.jwt.decode(input.reason)`, "is not allowed"},
		"shipped rule":         {"package interlock.rules.builtin.git_mass_deletion\nwithin_limit := true", "Interlock's own"},
		"shipped from above":   {"package interlock\nrules.builtin.git_mass_deletion.within_limit := true", "Interlock's own"},
		"settings as a rule":   {"package settings\nfrozen := true", "Interlock's own"},
		"shipped as shadow":    {"# METADATA " + here + "\n# custom:\n#   mode: shadow\npackage interlock.rules.builtin.git_mass_deletion", "redeclared"},
		"metadata's tool":      {metadata("tools: [git_comit]"), "unknown tool git_comit"},
		"metadata's no tools":  {metadata("tools: []"), "must list tools"},
		"metadata's bare tool": {metadata("tools: git_commit"), "must list tools"},
		"metadata's key":       {metadata("tool: [git_commit]"), "unknown key custom.tool"},
		"metadata's mode":      {metadata("mode: audit"), "enforce or shadow"},
		"metadata on a rule":   {forAll + "# METADATA " + here + "\n# custom:\n#   mode: shadow\n" + denyIf + "true", "above the package line"},
		"failing test":         {forAll + denyIf + "true\ntest_quiet if count(deny) == 0", "test_quiet failed"},
		"test with an error":   {forAll + "test_zero if not 1 / 0", "divide by zero"},
		"test as a helper":     {forAll + denyIf + "test_branch\ntest_branch if true", "only tests can use it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(c.rule, here) {
				c.rule += " " + here
			}
			wantMistake(t, files{"rule.rego": c.rule}, c.want)
		})
	}
	t.Run("set in a test file", func(t *testing.T) {
		wantMistake(t, files{"load_test.rego": forAll + denyIf + "true " + here}, "_test.rego")
	})
}

func TestSettingOfTheWrongKindCannotSilenceARule(t *testing.T) {
	for name, c := range map[string]struct{ value, condition, want string }{
		"quoted number":      {`"5"`, "count(input.args.files) > data.settings.mine", "compares a number with a string"},
		"text for a list":    {"main", "input.args.branch in data.settings.mine", "not a list"},
		"text to go through": {"main", "{ some b in data.settings.mine; startswith(input.args.branch, b) }", "not a list"},
		"list for a text":    {"[main]", "input.args.branch == data.settings.mine", "never equal"},
		"unquoted version":   {"[main, 1.0]", "input.args.branch in data.settings.mine", "never equal"},
		"misspelt zone":      {"[prd]", "input.zone in data.settings.mine", `never "prd"`},
		"misspelt key":       {"[{branch: main}]", "input.args.branch == data.settings.mine[_].brnach", `no field "brnach"`},
	} {
		t.Run(name, func(t *testing.T) {
			wantMistake(t, files{dataFile: soundData + "settings:\n  mine: " + c.value, "rule.rego": forCommits + denyIf + c.condition + " " + here}, c.want)
		})
	}
}

func TestCallsThatMultiplyAreRefusedInsteadOfTraced(t *testing.T) {
	var rule strings.Builder
	rule.WriteString(forCommits + denyIf + "f40(input.args)\nf0(x) if x.branch\n")
	for i := range 40 {
		fmt.Fprintf(&rule, "f%d(x) if { f%d(x); f%[2]d(x) }\n", i+1, i)
	}
	_, err := compile(t, files{"rule.rego": rule.String()})
	wantError(t, err, "too many to check")
}

// A rejection is logged and audited whenever its text changes.
func TestFailingTestsAreReportedInOneOrder(t *testing.T) {
	_, err := compile(t, files{"a_test.rego": "package a\ntest_a if count(numbers.range(1, 100000)) == 0\ntest_b if false"})
	wantError(t, err, "test_a failed\na_test.rego:3: test_b failed")
}

func TestInterruptedTestsDoNotPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Compile(ctx, NewFiles(map[string][]byte{dataFile: []byte(soundData), "a_test.rego": []byte("package a\ntest_a if true")}), "")
	wantError(t, err, context.Canceled.Error())
}
