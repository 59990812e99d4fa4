package policy

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const helpers = `
depth(x) := count(split(x, "/"))
first := input.args.files[0].path
label := "long" if count(input.reason) > 5
else := input.args.branch
by_zone[input.zone] := input.args.message
double(x) := 2 * x
deny_change contains {"id": "uses", "message": "all"} if [depth(first), label, by_zone, double(1), data.interlock.rules.other.branch]
`

// Each is a way for a rule to reach the input.
var conditions = []string{
	`input.args.branch == "main"`,
	`count(input.args.files) > 1`,
	`count(input.reason) == 3`,
	`count(input.args) == 4`,
	`count(input.args.files) > 0; input.args.files[0].path == "a"`,
	`input.args.files[0].path == "a"; count(input.args.files) > 0`,
	`count(input.reason) > 0; startswith(input.reason, "é")`,
	`r := input.reason; count(r) > 0; r == "why"`,
	`count(input.args.files[0].path) == 1`,
	`some file in input.args.files; file.delete`,
	`every file in input.args.files { depth(file.path) == 1 }`,
	`count([f | some f in input.args.files; f.path != "a"]) == 1`,
	`whole := input; whole.args.message == "one"`,
	`object.get(input, ["args", "branch"], "") == "fix"`,
	`some key; input.args[key] == "main"`,
	`input.args.files[count(input.groups)].path == "a"`,
	`first == "b/c"`,
	`label == "fix"`,
	`by_zone.dev == "two"`,
	`not input.args.message == "one"`,
	`data.interlock.rules.other.branch == "main"`,
	`some name in ["other"]; data.interlock.rules[name].branch == "fix"`,
	`sum([double(n) | some n in numbers.range(1, 9)]) + double(count(input.reason)) == 96`,
}

func TestPartialInputAndRememberedAnswersChangeNoDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(of ...string) string { return of[random.IntN(len(of))] }
	for _, condition := range conditions {
		bundle := mustCompile(t, files{
			"rule.rego":  forCommits + denyIf + "{ " + condition + " }\n" + helpers,
			"other.rego": "package interlock.rules.other\nbranch := input.args.branch\n",
		})
		q, denials := bundle.questions[questionKey{tool: "git_commit"}].queries[0], 0
		for range 200 {
			changes := make([]string, random.IntN(3))
			for i := range changes {
				changes[i] = fmt.Sprintf(`{"path": %q, %s}`, pick("a", "b/c"), pick(`"delete": true`, `"content": "x"`))
			}
			in := request(t, "git_commit", fmt.Sprintf(`{"branch": %q, "message": %q, "files": [%s]}`, pick("main", "fix"), pick("one", "two"), strings.Join(changes, ",")))
			in.Reason, in.Principal.Groups = pick("", "why", "été", "because"), nil

			whole, err := bundle.inputValue(in, everything)
			must(t, err)
			plain, err := q.prepared.Eval(t.Context(), rego.EvalParsedInput(whole.Value), rego.EvalVirtualCache(topdown.NewVirtualCache()))
			must(t, err)
			want := strings.Contains(fmt.Sprint(plain[0].Expressions[0].Value), "mine")
			if got := len(judge(t, bundle, in).Denials) > 0; got != want {
				t.Fatalf("%s on %v: denied is %t, want %t", condition, whole, got, want)
			} else if got {
				denials++
			}
		}
		if denials == 0 {
			t.Errorf("%s never held, so it tested little", condition)
		}
	}
}

func TestOnlyWhatRulesSeeIsBuilt(t *testing.T) {
	bundle := mustCompile(t, files{"rule.rego": forCommits + denyIf + `{ count(input.args.files) > 1; input.args.branch == "x" }`})
	input, err := bundle.inputValue(commitTo(t, "main"), &bundle.questions[questionKey{tool: "git_commit"}].queries[0].needs)
	if must(t, err); input.String() != `{"args": {"branch": "main", "files": [null]}}` {
		t.Errorf("the input is %v", input)
	}
}
