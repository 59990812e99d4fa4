package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// A step that the kill catches in flight may halt the plan. Either way the plan ends, and its report is true.
func TestPlanOutlivesAKilledGate(t *testing.T) {
	t.Parallel()
	const steps = 100
	install := harness.Init(t)
	install.LetCommitsStand()
	install.Write("interlock.yaml", install.Read("interlock.yaml")+"\nlimits: {adapter_time: 3s}\n")
	var file strings.Builder
	file.WriteString("goal: Count\nsteps:\n")
	for i := range steps {
		fmt.Fprintf(&file, "  - {component: demo, tool: git_commit, args: {branch: count, message: Count, files: [{path: count, content: '%d'}]}}\n", i)
	}
	install.Write("plan.yaml", file.String())
	gate := install.Up(harness.FullMode)
	following := harness.Start(t, gate.Agent.Command("plan", "run", install.Path("plan.yaml"), "-o", "json"))
	following.AwaitLog(`\[1/100\]`)
	gate.KillChild(gateChild)

	report := &gatev1.ProposeResponse{}
	following.Wait().Decode(report)
	effects := map[gatev1.Effect]int{}
	for _, step := range report.GetPlan().GetSteps() {
		effects[step.GetRun().GetEffect()]++
	}
	commits, err := strconv.Atoi(strings.TrimSpace(install.Git("rev-list", "--count", "main..count")))
	harness.Must(t, err)
	made, whole := effects[gatev1.Effect_EFFECT_TRUE], report.GetOutcome() == gatev1.Outcome_OUTCOME_VERIFIED
	if commits < made || commits > made+effects[gatev1.Effect_EFFECT_UNKNOWN] || whole != (made == steps) || !whole && report.GetOutcome() != gatev1.Outcome_OUTCOME_HALTED {
		t.Errorf("there are %d commits, and the plan says %s: %s", commits, report.GetOutcome(), report.GetMessage())
	}
	t.Log(report.GetOutcome(), commits)
}
