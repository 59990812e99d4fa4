package server

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/metrics"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
)

type report = func(value float64, labels ...attribute.KeyValue)

func gauges(p pipeline.Parts) []metrics.Gauge {
	one := func(name, unit, description string, value func() float64) metrics.Gauge {
		return metrics.Gauge{Name: "interlock." + name, Unit: unit, Description: description, Read: func(_ context.Context, report report) { report(value()) }}
	}
	total := func(name, description string, count func() int64) metrics.Gauge {
		gauge := one(name, "", description, func() float64 { return float64(count()) })
		gauge.Total = true
		return gauge
	}
	flag := func(name, description string, holds func() bool) metrics.Gauge {
		return one(name, "", description, func() float64 { return map[bool]float64{true: 1}[holds()] })
	}
	pending := metrics.Sparingly(func(ctx context.Context) *int64 {
		if count, err := p.Store.CountUnfinished(ctx, ledger.AwaitingApproval); err == nil {
			return &count
		}
		return nil
	})
	statuses := metrics.Sparingly(func(ctx context.Context) []*adminv1.ComponentStatus {
		return p.Accessor.Statuses(ctx, slices.Collect(maps.Values(p.Store.Control().Components)))
	})
	return []metrics.Gauge{
		flag("floor.up", "1 while the write floor is up", p.Floor.Up),
		flag("store.up", "1 while the store can be read and written", func() bool { return p.Store.Problem() == nil }),
		flag("policy.rejected", "1 while the policy's source is not what is in force", func() bool { return p.Policy.Problem() != "" }),
		one("policy.age", "s", "Time since the policy in force was activated", func() float64 { return time.Since(p.Store.Control().Policy.GetSince().AsTime()).Seconds() }),
		one("stops", "", "Emergency stops in force", func() float64 { return float64(len(p.Store.Control().Stops)) }),
		one("audit.lag", "s", "Age of the oldest record that is not yet durable", func() float64 { return p.Store.Backlog().Lag.Seconds() }),
		total("audit.lost", "Records that didn't fit the buffer", func() int64 { return p.Store.Backlog().Lost }),
		total("audit.records", "Records written for calls", func() int64 { return p.Store.Backlog().Written }),
		total("audit.commits", "Transactions that wrote them", func() int64 { return p.Store.Backlog().Commits }),
		{Name: "interlock.approvals.pending", Description: "Actions that wait for a person, on all replicas", Read: func(ctx context.Context, report report) {
			if count := pending(ctx); count != nil {
				report(float64(*count))
			}
		}},
		{Name: "interlock.components", Description: "Promoted components, by whether their adapter can serve them", Read: func(ctx context.Context, report report) {
			reportHealth(statuses(ctx), report)
		}},
		{Name: "interlock.lease.age", Unit: "s", Description: "Age of the oldest credential that adapters hold on lease", Read: func(ctx context.Context, report report) {
			reportLeases(statuses(ctx), leaseAge, math.Max, report)
		}},
		{Name: "interlock.lease.remaining", Unit: "s", Description: "Time until the first lease ends; 0 while one can't be had", Read: func(ctx context.Context, report report) {
			reportLeases(statuses(ctx), leaseRemaining, math.Min, report)
		}},
	}
}

func reportHealth(statuses []*adminv1.ComponentStatus, report report) {
	all, unhealthy := map[string]float64{}, map[string]float64{}
	for _, status := range statuses {
		if c := status.GetComponent(); c.GetPromoted() {
			if all[c.GetSystem()]++; status.GetProblem() != "" || len(status.GetDisabledTools()) > 0 {
				unhealthy[c.GetSystem()]++
			}
		}
	}
	for system, count := range all {
		report(count-unhealthy[system], attribute.String("system", system), attribute.String("state", "healthy"))
		report(unhealthy[system], attribute.String("system", system), attribute.String("state", "unhealthy"))
	}
}
