package policy

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

const grantsData = `zones:
  dev: {components: [demo], allow: [read, mutate]}
  qa: {components: [trial], allow: [read, mutate]}
  prod: {components: [orders], allow: [read]}
  shut: {components: [vault]}
roles:
  writer: {zones: [dev], tools: [git_commit], namespaces: ["fix/*"]}
  reader: {zones: [qa], tools: [git_log], namespaces: [main]}
  everything: {zones: [dev, prod, shut], tools: ["*"], namespaces: ["*"]}
  no_zones: {tools: ["*"], namespaces: ["*"]}
  no_tools: {zones: [dev], namespaces: ["*"]}
  no_namespaces: {zones: [dev], tools: ["*"]}
  lead: {zones: [dev], namespaces: ["fix/*"], rights: [approve, admin]}
  chief: {zones: [qa], namespaces: ["*"], rights: [approve]}
bindings:
  - {role: writer, subjects: ["agent:two", "group:bots"]}
  - {role: reader, subjects: ["agent:two"]}
  - {role: everything, subjects: ["agent:all"]}
  - {role: no_zones, subjects: ["agent:no_zones"]}
  - {role: no_tools, subjects: ["agent:no_tools"]}
  - {role: no_namespaces, subjects: ["agent:no_namespaces"]}
  - {role: lead, subjects: ["group:sre", "agent:lead", "system:lead"]}
  - {role: chief, subjects: ["group:sre"]}
mutations:
  git_commit: {approval: standing, zones: [dev]}
  git_delete_branch:
`

// principal reads a name and then its groups.
func principal(words string) identity.Principal {
	fields := strings.Fields(words)
	return identity.Principal{Name: fields[0], Groups: fields[1:]}
}

func TestScope(t *testing.T) {
	zoned := mustCompile(t, files{dataFile: grantsData})
	team := mustCompile(t, files{dataFile: grantsData + "read_posture: team"})
	for name, c := range map[string]struct {
		who, component, tool, namespace string
		zoned, team                     bool
	}{
		"first role":             {"agent:two", "demo", "git_commit", "fix/a", true, true},
		"second role":            {"agent:two", "trial", "git_log", "main", true, true},
		"zone of the other":      {"agent:two", "trial", "git_commit", "fix/a", false, false},
		"namespace of the other": {"agent:two", "demo", "git_commit", "main", false, false},
		"tool of the other":      {"agent:two", "demo", "git_log", "fix/a", false, true},
		"through a group":        {"agent:new bots", "demo", "git_commit", "fix/a", true, true},
		"named like a group":     {"agent:bots", "demo", "git_commit", "fix/a", false, false},
		"same name, other kind":  {"user:two", "demo", "git_commit", "fix/a", false, false},
		"under the ceiling":      {"agent:all", "orders", "git_log", "main", true, true},
		"over the ceiling":       {"agent:all", "orders", "git_commit", "main", false, false},
		"allow left out":         {"agent:all", "vault", "git_log", "main", false, false},
		"in no zone":             {"agent:all", "stray", "git_log", "main", false, false},
		"zones left out":         {"agent:no_zones", "demo", "git_commit", "main", false, false},
		"tools left out":         {"agent:no_tools", "demo", "git_commit", "main", false, false},
		"namespaces left out":    {"agent:no_namespaces", "demo", "git_commit", "main", false, false},
		"stranger's read":        {"agent:new", "demo", "git_log", "main", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			may := func(b *Bundle) bool { return b.Scope(principal(c.who), c.component, row(t, c.tool)).Match(c.namespace) }
			if may(zoned) != c.zoned || may(team) != c.team {
				t.Errorf("got zoned %t and team %t", may(zoned), may(team))
			}
		})
	}
	if team.Knows(principal("agent:new"), "stray") || !team.Knows(principal("agent:new"), "demo") {
		t.Error("a team should know exactly the components in a zone")
	}
}

func TestOnlyAGrantRevealsAComponent(t *testing.T) {
	bundle := mustCompile(t, files{dataFile: grantsData})
	for who, want := range map[string]bool{
		"agent:two": true, "user:ann sre": true,
		"agent:new": false, "agent:no_zones": false, "agent:no_tools": false, "agent:new sre": false,
	} {
		if got := bundle.Knows(principal(who), "demo"); got != want {
			t.Errorf("%s knows demo: %t", who, got)
		}
	}
}

func TestRightsCountForPeopleOnly(t *testing.T) {
	bundle := mustCompile(t, files{dataFile: grantsData})
	for who, want := range map[string]bool{"user:ann sre": true, "user:ann": false, "agent:new sre": false, "agent:lead": false, "system:lead": false} {
		if got := bundle.HasRight(principal(who), RightAdmin); got != want || bundle.HasRight(principal(who), RightPanic) {
			t.Errorf("%s is an admin: %t; or has a right that no role gives", who, got)
		}
	}
}

func TestApproverNeedsEveryTarget(t *testing.T) {
	bundle := mustCompile(t, files{dataFile: grantsData})
	for _, c := range []struct {
		who, component, namespaces string
		want                       bool
	}{
		{"user:ann sre", "demo", "fix/a fix/b", true},
		{"user:ann sre", "demo", "fix/a main", false},
		{"user:ann sre", "demo", "", false},
		{"user:ann sre", "trial", "", true},
		{"user:ann sre", "orders", "fix/a", false},
		{"user:ann bots", "demo", "fix/a", false},
		{"agent:lead", "demo", "fix/a", false},
	} {
		action := &gatev1.Action{Component: c.component, Preview: &adapterv1.Preview{}}
		for namespace := range strings.FieldsSeq(c.namespaces) {
			action.Preview.Targets = append(action.Preview.Targets, &adapterv1.Target{Namespace: namespace})
		}
		if bundle.MayApprove(principal(c.who), action) != c.want {
			t.Errorf("%+v came out the other way", c)
		}
	}
}

func TestOptIn(t *testing.T) {
	bundle := mustCompile(t, files{dataFile: grantsData})
	if optIn, ok := bundle.OptIn("git_commit", "demo"); !ok || !optIn.Standing {
		t.Error("the standing opt-in doesn't hold in its zone")
	}
	if _, ok := bundle.OptIn("git_commit", "trial"); ok {
		t.Error("the opt-in holds outside its zones")
	}
	if optIn, ok := bundle.OptIn("git_delete_branch", "trial"); !ok || optIn.Standing || optIn.Irreversible {
		t.Errorf("a bare opt-in is %+v, %t; want one that needs approval", optIn, ok)
	}
	for _, mutations := range []string{"", "mutations: {git_commit: {zones: []}}"} {
		if _, ok := mustCompile(t, files{dataFile: soundData + mutations}).OptIn("git_commit", "demo"); ok {
			t.Errorf("%q opts in", mutations)
		}
	}
}

func TestRandomGrantsMatchTheirDefinition(t *testing.T) {
	type lists = map[string][]string
	random := rand.New(rand.NewPCG(1, 2))
	some := func(all ...string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(string) bool { return random.IntN(3) == 0 })
	}
	names, effects := []string{"a", "b", "c"}, map[string]string{"git_log": "read", "git_commit": "mutate"}
	outcomes := map[bool]int{}
	for range 60 {
		zones, roles, held := map[string]lists{}, map[string]lists{"admin": {"rights": {"admin"}}}, some(names...)
		bindings := []any{map[string]any{"role": "admin", "subjects": []string{"user:admin"}}}
		for _, name := range names {
			zones[name] = lists{"components": {name}, "allow": some("read", "mutate")}
			roles[name] = lists{"zones": some(names...), "tools": some("git_log", "git_commit"), "namespaces": some(names...)}
		}
		for _, name := range held {
			bindings = append(bindings, map[string]any{"role": name, "subjects": []string{[]string{"agent:x", "group:g"}[random.IntN(2)]}})
		}
		data, err := json.Marshal(map[string]any{"zones": zones, "roles": roles, "bindings": bindings})
		must(t, err)
		bundle := mustCompile(t, files{dataFile: string(data)})
		for _, zone := range names {
			for toolName, effect := range effects {
				for _, namespace := range names {
					want := slices.Contains(zones[zone]["allow"], effect) && slices.ContainsFunc(held, func(name string) bool {
						r := roles[name]
						return slices.Contains(r["zones"], zone) && slices.Contains(r["tools"], toolName) && slices.Contains(r["namespaces"], namespace)
					})
					outcomes[want]++
					if bundle.Scope(principal("agent:x g"), zone, row(t, toolName)).Match(namespace) != want {
						t.Fatalf("%s, %s, %s should be %t under %s", zone, toolName, namespace, want, data)
					}
				}
			}
		}
	}
	if min(outcomes[true], outcomes[false]) < 100 {
		t.Errorf("the cases are lopsided: %v", outcomes)
	}
}
