package faults

import (
	"os"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestAnotherReplicaSettlesWhatAKilledOneLeftExecuting(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		outcome gatev1.Outcome
		commits string
	}{
		"applied":     {gatev1.Outcome_OUTCOME_VERIFIED, "1"},
		"not applied": {gatev1.Outcome_OUTCOME_UNVERIFIED, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, "{adapter_time: 3s}")
			victim, heir, request := c.replica(0), c.replica(1), commitRequest("fix", "change")
			commits := func() string { return c.install.Git("rev-list", "--count", "--branches", "^main") }

			// Git's lock on the branch holds Apply between writing its objects and moving the ref.
			const lock = "demo.git/refs/heads/fix.lock"
			c.install.Write(lock, "")
			objects := c.install.Git("count-objects")
			go victim.agent.Propose(t.Context(), request) //nolint:errcheck // no answer comes
			harness.Await(t, "Apply", func() bool { return c.install.Git("count-objects") != objects })
			freeze(victim)
			running := c.running(heir)
			if len(running) != 1 || running[0].GetState() != gatev1.ActionState_ACTION_STATE_EXECUTING {
				t.Fatalf("want one action EXECUTING, got %v", running)
			}
			if want.commits == "1" {
				harness.Must(t, os.Remove(c.install.Path(lock)))
				harness.Await(t, "the commit", func() bool { return commits() == "1" })
			}
			victim.kill()

			harness.Await(t, "the receipt", func() bool { return len(c.running(heir)) == 0 })
			receipts := c.records(heir, &adminv1.AuditFilter{Kind: "receipt", ActionId: running[0].GetId()})
			if len(receipts) != 1 || receipts[0].GetPrincipal() != "system:settle" {
				t.Errorf("want one receipt by system:settle, got %v", receipts)
			}
			retry, err := heir.agent.Propose(t.Context(), request)
			if retry.GetActionId() != running[0].GetId() || retry.GetOutcome() != want.outcome || commits() != want.commits {
				t.Errorf("want %v, but with %s commits the retry got %v, %v", want, commits(), retry, err)
			}
		})
	}
}
