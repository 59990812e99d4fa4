package budget_test

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/testbed"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

// price makes each real change reserve one cost and, unless that is nil, report another.
func price(w *World, reserved int64, reported *int64) {
	w.Adapter.Hook(Hooks{
		Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
			out, err := w.Adapter.Real.Preview(ctx, in)
			out.Preview.Cost = reserved
			return out, err
		},
		Apply: func(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			out, err := w.Adapter.Real.Apply(ctx, in)
			out.Cost = reported
			return out, err
		},
	})
}

func TestCostIsReservedAndThenReconciled(t *testing.T) {
	EachEngine(t, Options{Policy: budgeted("cost: 100")}, func(t *testing.T, w *World) {
		for i, step := range []struct {
			reserved int64
			reported *int64
			verdict  string
			cost     int64
		}{
			{101, nil, "BUDGET", 0},
			{100, new(int64(10)), "VERIFIED", 10},
			{91, nil, "BUDGET", 0},
			{90, new(int64(0)), "VERIFIED", 0},
			{40, nil, "VERIFIED", 40},
			{40, new(int64(-5)), "VERIFIED", 40},
			{11, nil, "BUDGET", 0},
			{1, new(int64(math.MaxInt64)), "VERIFIED", 1e15 + 1},
			{1, nil, "BUDGET", 0},
			{0, nil, "VERIFIED", 0},
		} {
			price(w, step.reserved, step.reported)
			answer := w.As(Agent).Send(Commit("work", "f", fmt.Sprint(i))).Is(step.verdict)
			if got := answer.GetReceipt().GetCost(); got != step.cost {
				t.Fatalf("step %d cost %d, want %d", i, got, step.cost)
			}
		}
	})
}

func TestReplicasReserveExactlyTheBudgetOfCost(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: budgeted("cost: 100"), Database: testbed.PostgresURL(t)})
	replicas := []*Replica{w.Replica, w.Start("full")}
	price(w, 30, nil)
	var racing sync.WaitGroup
	for i := range 12 {
		caller := replicas[i%2].As(Agent)
		racing.Go(func() { caller.Send(Commit(fmt.Sprint("b", i), "f", "x")) })
	}
	racing.Wait()
	w.WantApplies(3)
	w.As(Agent).Send(Commit("work", "f", "x")).Is("BUDGET", "100 in cost", "try again in")
}
