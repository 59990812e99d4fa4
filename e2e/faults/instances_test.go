package faults

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestCallsAreSpreadOverAdapterInstancesAndOutliveEither(t *testing.T) {
	c := newCluster(t, 1, "{adapter_time: 30s}")
	for i, a := range c.adapters {
		c.awaitEvenShares()
		a.kill()
		// A call may still be sent to it before the gate sees the connection end.
		harness.Await(t, "reads to go on", func() bool { return c.answersReads(50) })
		answer, err := c.replica(0).agent.Propose(t.Context(), commitRequest("fix", fmt.Sprint("change-", i)))
		if answer.GetOutcome() != gatev1.Outcome_OUTCOME_VERIFIED {
			t.Fatalf("without instance %d: %v, %v", i, answer, err)
		}
		c.startAdapter(i)
	}
}

// Its connection stays open, as does that of a machine which has lost power.
func TestAFrozenAdapterInstanceGetsNoCallsUntilItThaws(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "{adapter_time: 2s}")
	c.awaitEvenShares()
	thaw := freeze(c.adapters[0])
	harness.Await(t, "all reads to go to the other instance", func() bool { return c.answersReads(50) })
	thaw()
	c.awaitEvenShares()
}

func (c *cluster) answersReads(count int) bool {
	for range count {
		if answer, _ := c.replica(0).agent.Propose(c.t.Context(), readRequest()); answer.GetOutcome() != gatev1.Outcome_OUTCOME_OK {
			return false
		}
	}
	return true
}

// awaitEvenShares has to wait because an instance takes calls only once the gate has connected to it.
func (c *cluster) awaitEvenShares() {
	c.t.Helper()
	harness.Await(c.t, "an even share of calls for each instance", func() bool {
		var received [len(c.adapters)]atomic.Int64
		for i, a := range c.adapters {
			count := func(sent []byte) bool { received[i].Add(int64(len(sent))); return false }
			a.front.LoseReply.Store(&count)
		}
		if !c.answersReads(100) {
			c.t.Fatal("a read failed with both instances up")
		}
		first, second := received[0].Load(), received[1].Load()
		return 3*min(first, second) > 2*max(first, second)
	})
}
