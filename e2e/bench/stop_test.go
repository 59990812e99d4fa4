package bench

import (
	"sync"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// timeStops measures from sending a stop until each replica's refusal has come
// back. It stops one person only, so that the load of the agents stays whole.
func (s *site) timeStops(count int) (took latencies) {
	admin, ctx := s.admin().Admin, s.t.Context()
	// No rule or adapter is asked about an unknown component, so an answer is one record away.
	probe := &gatev1.ProposeRequest{Component: "none", Tool: "git_log"}
	var probers []gatev1.GateServiceClient
	for _, gate := range s.gates {
		probers = append(probers, gate.Approver.SDK().Gate)
	}
	awaitAll := func(code gatev1.Code) {
		var probing sync.WaitGroup
		for _, prober := range probers {
			probing.Go(func() {
				for answer := (*gatev1.ProposeResponse)(nil); answer.GetCode() != code && !s.t.Failed(); {
					var err error
					if answer, err = prober.Propose(ctx, probe); err != nil {
						s.t.Error(err)
					}
				}
			})
		}
		probing.Wait()
	}
	for range count {
		awaitAll(gatev1.Code_CODE_UNKNOWN_COMPONENT)
		began := time.Now()
		_, err := admin.Stop(ctx, &adminv1.StopRequest{Scope: &adminv1.StopScope{Principal: "user:approver"}, Reason: "timing"})
		harness.Must(s.t, err)
		awaitAll(gatev1.Code_CODE_STOPPED)
		took = append(took, time.Since(began))
		_, err = admin.Rearm(ctx, &adminv1.RearmRequest{Reason: "timed"})
		harness.Must(s.t, err)
	}
	return took
}
