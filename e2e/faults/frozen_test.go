package faults

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

const firstReplicaHoldsHead = `SELECT count(*) FROM pg_stat_activity
	WHERE application_name = 'replica0' AND wait_event_type = 'Client' AND backend_xid = (SELECT xmax FROM head)`

func TestAReplicaFrozenWithTheLockDoesNotFailAnothersMutation(t *testing.T) {
	c := newCluster(t, 2, "{adapter_time: 30s}")
	victim, other := c.replica(0), c.replica(1)
	busy, finish := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer finish()
	for range 4 {
		load.Go(func() {
			for busy.Err() == nil {
				// An edit, unlike a batch of records, holds the lock across a round trip.
				_, _ = victim.admin.Admin.DemoteComponent(busy, &adminv1.DemoteComponentRequest{Name: "absent"})
			}
		})
	}

	var longest time.Duration
	const catches = 3
	for catch := range catches {
		harness.Await(t, "a freeze that catches the lock", func() bool {
			frozenAt := time.Now()
			defer freeze(victim)()
			if c.sql(firstReplicaHoldsHead) == "0" {
				return false
			}
			answer, err := other.agent.Propose(t.Context(), commitRequest("fix", fmt.Sprint("change-", catch)))
			if longest = max(longest, time.Since(frozenAt)); answer.GetOutcome() != gatev1.Outcome_OUTCOME_VERIFIED {
				t.Fatalf("beside a frozen replica: %v, %v", answer, err)
			}
			return true
		})
	}
	t.Logf("longest of %d hold-ups, from the freeze to the other replica's receipt: %s", catches, longest.Round(time.Millisecond))
	finish()
	c.awaitStore()
	other.Admin.Run("audit", "verify").Want(0, "whole")
}
