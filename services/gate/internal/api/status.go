package api

import (
	"context"
	"maps"
	"slices"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/version"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Status describes this replica. Causes and addresses are for admins alone.
func (h *Handlers) Status(ctx context.Context, request *adminv1.StatusRequest) (*adminv1.StatusResponse, error) {
	who, bundle := caller(ctx), h.Policy.Bundle()
	admin := bundle.HasRight(who, policy.RightAdmin)
	out := &adminv1.StatusResponse{
		Version: version.String(), Principal: who.Name, FloorUp: h.Floor.Up(), Floor: h.Floor.String(),
		PolicyRevision: bundle.Revision, PolicyError: h.Policy.Problem(), Rights: bundle.Rights(who),
		Components: h.componentStatuses(ctx, func(c *adminv1.Component) bool {
			return !request.GetBrief() && (admin || c.GetPromoted() && bundle.Knows(who, c.GetName()))
		}),
	}
	out.Stops, out.Incidents, out.Session = h.stopsShownTo(who), h.incidentsShownTo(who), identity.Shown(who.Session)
	if err := h.Store.Problem(); err != nil {
		out.StoreError = err.Error()
	}
	if who.Human() && out.GetStoreError() == "" && !request.GetBrief() {
		out.Replicas, _ = h.Store.Replicas(ctx) // the rest is still worth having
	}
	if admin {
		return out, nil
	}
	blur(&out.PolicyError, "a newer policy was refused; an admin can see why")
	blur(&out.StoreError, store.ErrUnavailable.Error())
	for _, s := range out.GetComponents() {
		s.Component = &adminv1.Component{Name: s.GetComponent().GetName(), System: s.GetComponent().GetSystem(), Promoted: true}
		blur(&s.Problem, "it can't take calls; an admin can see why")
	}
	return out, nil
}

func blur(problem *string, instead string) {
	if *problem != "" {
		*problem = instead
	}
}

func (h *Handlers) componentStatuses(ctx context.Context, wanted func(*adminv1.Component) bool) []*adminv1.ComponentStatus {
	var components []*adminv1.Component
	all := h.Store.Control().Components
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if wanted(all[name]) {
			components = append(components, all[name])
		}
	}
	return h.Accessor.Statuses(ctx, components)
}
