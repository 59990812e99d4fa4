package server

import (
	"time"

	"go.opentelemetry.io/otel/attribute"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// reportLeases gives the worst value for each system and use, since no label may name a component.
func reportLeases(statuses []*adminv1.ComponentStatus, measure func(*adapterv1.Lease) (float64, bool), worse func(a, b float64) float64, report report) {
	type group struct{ system, use string }
	worst := map[group]float64{}
	for _, status := range statuses {
		for _, lease := range status.GetLeases() {
			value, known := measure(lease)
			if !known || !status.GetComponent().GetPromoted() {
				continue
			}
			g := group{status.GetComponent().GetSystem(), lease.GetUse()}
			if other, seen := worst[g]; seen {
				value = worse(value, other)
			}
			worst[g] = value
		}
	}
	for g, value := range worst {
		report(max(value, 0), attribute.String("system", g.system), attribute.String("use", g.use))
	}
}

func leaseAge(lease *adapterv1.Lease) (seconds float64, known bool) {
	return time.Since(lease.GetIssued().AsTime()).Seconds(), lease.GetIssued() != nil
}

func leaseRemaining(lease *adapterv1.Lease) (seconds float64, known bool) {
	if lease.GetExpires() == nil {
		return 0, lease.GetProblem() != ""
	}
	return time.Until(lease.GetExpires().AsTime()).Seconds(), true
}
