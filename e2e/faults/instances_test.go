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
	agent := c.replica(0).agent
	var received [len(c.adapters)]atomic.Int64
	for i, a := range c.adapters {
		count := func(sent []byte) bool { received[i].Add(int64(len(sent))); return false }
		a.front.LoseReply.Store(&count)
	}
	reads := func(count int) (allAnswered bool) {
		for range count {
			if answer, _ := agent.Propose(t.Context(), readRequest()); answer.GetOutcome() != gatev1.Outcome_OUTCOME_OK {
				return false
			}
		}
		return true
	}

	for i, a := range c.adapters {
		// An instance takes calls only once the gate has connected to it.
		harness.Await(t, "an even share for each instance", func() bool {
			received[0].Store(0)
			received[1].Store(0)
			if !reads(100) {
				t.Fatal("a read failed with both instances up")
			}
			first, second := received[0].Load(), received[1].Load()
			return 3*min(first, second) > 2*max(first, second)
		})
		a.kill()
		// A call may still be sent to it before the gate sees the connection end.
		harness.Await(t, "reads to go on", func() bool { return reads(50) })
		answer, err := agent.Propose(t.Context(), commitRequest("fix", fmt.Sprint("change-", i)))
		if answer.GetOutcome() != gatev1.Outcome_OUTCOME_VERIFIED {
			t.Fatalf("without instance %d: %v, %v", i, answer, err)
		}
		c.startAdapter(i)
	}
}
