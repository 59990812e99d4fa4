package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// serial makes every call's arguments its own.
var serial atomic.Int64

// errand is a call, but for its serial number.
type errand struct {
	agent                   int
	component, tool, branch string
}

// argsOf has BRANCH for the branch, and N for the serial number.
var argsOf = map[string]string{
	"git_read_file":  `{"path":"services/api/N.yaml","ref":"BRANCH"}`,
	"git_list_files": `{"path":"services/N","ref":"BRANCH"}`,
	"git_log":        `{"ref":"BRANCH","path":"services/N","limit":50}`,
	"git_diff":       `{"base":"main","ref":"BRANCH","path":"services/N"}`,
	"git_grep":       `{"pattern":"timeout N","ref":"BRANCH"}`,
	"git_commit":     `{"branch":"BRANCH","message":"Scale the API","files":[{"path":"services/api/N.yaml","content":"replicas: 5"}]}`,
}

func (e errand) request() *gatev1.ProposeRequest {
	number := strconv.FormatInt(serial.Add(1), 10)
	args := strings.Replace(strings.Replace(argsOf[e.tool], "BRANCH", e.branch, 1), "N", number, 1)
	request := &gatev1.ProposeRequest{Component: e.component, Tool: e.tool, ArgsJson: args}
	if !slices.Contains(readTools, e.tool) {
		request.Reason, request.IdempotencyKey = "OPS-"+number+": the API is short of capacity", number
	}
	return request
}

func (e *estate) anyErrand(random *rand.Rand, tools []string) errand {
	return errand{random.IntN(agents), componentName(random.IntN(len(e.Components))), tools[random.IntN(len(tools))], fmt.Sprint("work-", random.IntN(branches))}
}

// allowed returns errands that the policy lets through unasked.
func (e *estate) allowed(tools ...string) (errands []errand) {
	for random := rand.New(rand.NewPCG(3, 4)); len(errands) < 8192; {
		errand := e.anyErrand(random, tools)
		c := e.Components[errand.component]
		granted := slices.ContainsFunc(e.rolesOf[errand.agent], func(name string) bool {
			r := e.Roles[name]
			return r.Tools[errand.tool] && r.Zones[c.Zone] && r.Namespaces[errand.branch]
		})
		guarded := errand.tool == "git_commit" && (c.Frozen || c.Production && c.Tier == 0)
		if granted && !guarded && errand.agent != suspendedAgent {
			errands = append(errands, errand)
		}
	}
	return errands
}

func (e *estate) reads() []errand     { return e.allowed(readTools...) }
func (e *estate) mutations() []errand { return e.allowed("git_commit") }

// check accepts only the answer that the adapter gives to these very arguments.
func check(request *gatev1.ProposeRequest, answer *gatev1.ProposeResponse) error {
	want := gatev1.Outcome_OUTCOME_OK
	if request.GetIdempotencyKey() != "" {
		want = gatev1.Outcome_OUTCOME_VERIFIED
	}
	if answer.GetOutcome() != want || answer.GetResultJson() != resultFor(request.GetArgsJson()) {
		return fmt.Errorf("%v got %v", request, answer)
	}
	return nil
}
