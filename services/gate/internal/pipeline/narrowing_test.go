package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

// bounds is which restrictions are in force, as a set of bits.
type bounds int

const (
	inSession bounds = 1 << iota
	inIncident
	underStop
	underRule
	allBounds
)

func TestBoundsNeverLetThroughWhatWasRefusedWithoutThem(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			leeway := tryAllBounds(t, rand.New(rand.NewPCG(seed, 7)))
			narrowed := 0
			for with := range allBounds {
				for bound := inSession; bound < allBounds; bound <<= 1 {
					without := with &^ bound
					if bound == inSession { // a session is a way into an incident, but to no more than there was before that
						without &^= inIncident
					}
					for call, allowed := range leeway[with] {
						if with&bound != 0 && allowed > leeway[without][call] {
							t.Errorf("%s gets further under bounds %04b than under %04b", call, with, without)
						} else if allowed < leeway[without][call] {
							narrowed++
						}
					}
				}
			}
			if narrowed == 0 {
				t.Error("no bound refused anything, so the seed shows nothing")
			}
		})
	}
}

// tryAllBounds returns how far each of some random calls gets: 0 if refused, 1 if put to a person, 2 if it would run.
func tryAllBounds(t *testing.T, random *rand.Rand) map[bounds]map[string]int {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(choices ...string) []string {
		return slices.DeleteFunc(choices, func(string) bool { return random.IntN(2) == 0 })
	}
	role := func() string {
		return fmt.Sprintf("{zones: [%s], tools: [%s], namespaces: [%s]}", pick("dev", "dev, lab", "dev, lab"),
			pick(`"*"`, `"*"`, "git_commit", "git_read_file"), pick(`"*"`, `"*"`, `"fix/*"`, `main, "*/a"`))
	}
	policy := Standing("zones:\n", "read_posture: "+pick("zoned", "team")+"\nzones:\n  lab: {components: [hidden], allow: [read, mutate]}\n",
		`fixer: {zones: [dev], tools: ["git_*"], namespaces: ["*"]}`, "fixer: "+role()+"\n  person: "+role(),
		`lead: {zones: [dev], tools: ["*"],`, `lead: {zones: [dev, lab],`,
		"bindings:\n", "bindings:\n  - {role: person, subjects: [\"user:approver\", \"user:second\"]}\n")
	w := New(t, Options{Policy: policy})
	opener := pick(Approver, Second)
	session, id := w.As(opener).Session(&adminv1.SessionScope{
		Tools: some("git_commit", "git_read_*"), Components: some("demo", "h*"), Namespaces: some("main", "fix/*", "*b"), ReadOnly: random.IntN(5) == 0,
	})
	declare, attach, vacate := []string{"incident", "declare", pick("--zone=dev", "--zone=lab", "--reason=all")}, random.IntN(2) == 0, random.IntN(5) == 0
	stop := []string{"stop", pick("--writes", "--component=demo", "--principal="+Agent, "--principal="+Approver)}
	rule := fmt.Sprintf("package interlock.rules.r\n\n%s contains {\"id\": \"r\", \"message\": \"no\"} if %s\n",
		pick("deny", "deny_change", "require_approval"), pick(`input.zone == "dev"`, `input.tool == "git_commit"`, "input.principal == \"agent:demo\""))

	leeway := map[bounds]map[string]int{}
	try := func(in bounds, agent *Caller) {
		leeway[in] = map[string]int{}
		for _, component := range []string{"demo", "hidden"} {
			for _, request := range []*gatev1.ProposeRequest{Read(), Commit("main", "x", "x"), Commit("fix/a", "x", "x"), Commit("fix/b", "x", "x"), Commit("try/a", "x", "x")} {
				request.Component = component
				for name, caller := range map[string]*Caller{"agent": agent, "captain": w.As(Approver)} {
					leeway[in][name+component+request.GetArgsJson()] = map[string]int{"NEEDS_APPROVAL": 1, "OK": 2}[caller.Send(Dry(request)).Verdict()]
				}
			}
		}
	}
	for in := bounds(0); in < allBounds; in += inIncident {
		if in == underRule {
			w.SetPolicy(policy, rule)
		}
		if in&underStop != 0 {
			w.As(Admin).Do(stop...)
		}
		if in&inIncident != 0 {
			if w.As(Approver).Do(declare...); attach {
				w.As(Approver).Do("incident", "attach", id)
			}
			if vacate {
				w.As(Approver).Do("incident", "transfer", "--vacate")
			}
		}
		try(in, w.As(Agent))
		try(in|inSession, session)
		if in&underStop != 0 {
			w.As(Admin).Do("rearm", "--reason=next")
		}
		if in&inIncident != 0 {
			w.As(Admin).Do("incident", "resolve", "--reason=next")
		}
	}
	return leeway
}
