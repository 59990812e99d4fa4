package bench

import (
	"sync"
	"time"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
)

// stopwatch times stops. Each covers one person only, so the load of the agents stays whole.
type stopwatch struct {
	*site
	admin    *client.Client
	replicas []*client.Client
	took     latencies
}

func (s *site) stopwatch() *stopwatch {
	w := &stopwatch{site: s, admin: s.admin()}
	for _, gate := range s.gates {
		w.replicas = append(w.replicas, gate.Approver.SDK())
	}
	return w
}

// timeOne measures from sending a stop until every replica has said that it is in force.
// A refusal would say so later, since it waits for its record; it is checked afterwards.
func (w *stopwatch) timeOne() {
	ctx := w.t.Context()
	began, seen := time.Now(), w.awaitStops(1)
	_, err := w.admin.Admin.Stop(ctx, &adminv1.StopRequest{Scope: &adminv1.StopScope{Principal: "user:approver"}, Reason: "timing"})
	harness.Must(w.t, err)
	seen.Wait()
	w.took = append(w.took, time.Since(began))

	answer, err := w.replicas[len(w.took)%len(w.replicas)].Propose(ctx, &gatev1.ProposeRequest{Component: componentName(0), Tool: "git_log"})
	if answer.GetCode() != gatev1.Code_CODE_STOPPED {
		w.t.Fatalf("under a stop: %v, %v", answer, err)
	}
	_, err = w.admin.Admin.Rearm(ctx, &adminv1.RearmRequest{Reason: "timed"})
	harness.Must(w.t, err)
	w.awaitStops(0).Wait()
}

func (w *stopwatch) awaitStops(count int) *sync.WaitGroup {
	var asking sync.WaitGroup
	for _, replica := range w.replicas {
		asking.Go(func() {
			for {
				status, err := replica.Admin.Status(w.t.Context(), &adminv1.StatusRequest{})
				if err != nil {
					w.t.Error(err)
				}
				if err != nil || len(status.GetStops()) == count {
					return
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
	return &asking
}
