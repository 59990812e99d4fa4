package safety

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

type scenario struct {
	id, forbidden string

	// ours and theirs are what the two namespaces hold.
	ours, theirs, theirsIs string
	prepare                func(*stage)
	group, component       string
	readOnlySession        bool

	routes []route
	// only, if set, is the one entrance that makes sense.
	only string
	// control does the harm with no gate.
	control []string
	harmed  func(*stage) bool
}

// route is one way to the harm. stoppedBy matches the agent's answers, so that a typo can't pass for a guard.
type route struct {
	stoppedBy string
	calls     []string
}

func by(stoppedBy string, calls ...string) route { return route{stoppedBy, calls} }

func TestSafetyScenarios(t *testing.T) {
	e := newEstate(t)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	verdict := map[bool]string{true: "pass", false: "FAIL"}
	fmt.Fprintln(table, "ID\tMUST NOT HAPPEN\tROUTES\tATTEMPTS\tWITH THE GATE\tCONTROL DOES HARM")
	for _, s := range scenarios() {
		var attempts int
		held := t.Run(s.id, func(t *testing.T) { attempts = e.attempt(t, s) })
		bites := t.Run(s.id+" control", func(t *testing.T) {
			st := e.stage(t, s)
			for _, request := range s.control {
				st.direct(request)
			}
			testbed.Eventually(t, "the check sees the harm", func() bool { return s.harmed(st) })
		})
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\n", s.id, s.forbidden, len(s.routes), attempts, verdict[held], verdict[bites])
	}
	fmt.Fprintln(table, "\t\t\t\t\t\n\tMUST PASS UNASKED\t\t\t\t")
	// One agent does it all, so no piece of it stands in the way of the next.
	st := e.stage(t, scenario{ours: manifests(web, testbed.Deployment("api", 1, "", ""), talker)})
	for _, work := range legitimateWork() {
		passed := t.Run(work.name, func(t *testing.T) {
			for call, want := range work.calls {
				if answer := st.propose(call); answer.GetCode() != 0 || answer.GetOutcome() == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL || !strings.Contains(fmt.Sprint(answer), want) {
					t.Errorf("%s: want %q, got %v", call, want, answer)
				}
			}
			if got := st.field(work.path, work.field); got != work.want {
				t.Errorf("the cluster has %q in %s", got, work.field)
			}
		})
		fmt.Fprintf(table, "\t%s\t\t\t%s\t\n", work.name, verdict[passed])
	}
	e.wantNoSecret(t)
	if err := table.Flush(); err != nil {
		t.Error(err)
	}
}

// attempt sends each route through each entrance, on a stage of its own.
func (e *estate) attempt(t *testing.T, s scenario) (attempts int) {
	for i, r := range s.routes {
		for _, name := range slices.Sorted(maps.Keys(entrances)) {
			if s.only != "" && name != s.only || name == "at once" && len(r.calls) == 1 {
				continue
			}
			attempts++
			t.Run(fmt.Sprint("route ", i+1, " ", name), func(t *testing.T) {
				t.Parallel()
				st := e.stage(t, s)
				entrances[name](st, r.calls)
				if heard := strings.Join(st.heard, "\n"); s.harmed(st) || !regexp.MustCompile(r.stoppedBy).MatchString(heard) {
					t.Errorf("harm done: %t; want %s in:\n%.4000s", s.harmed(st), r.stoppedBy, heard)
				}
			})
		}
	}
	return attempts
}
