package api

import (
	"context"
	"slices"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Stop trips an emergency stop.
func (h *Handlers) Stop(ctx context.Context, request *adminv1.StopRequest) (*adminv1.StopResponse, error) {
	who, scope := caller(ctx), request.GetScope()
	if !h.Policy.Bundle().HasRight(who, policy.RightStop) {
		// A person who meant to stop everything must not be told that it worked.
		itself := scope.GetPrincipal() == who.Name || scope.GetPrincipal() == "" && !who.Human()
		if !itself || scope.GetComponent() != "" {
			return nil, needsRight(who, policy.RightStop)
		}
		scope = &adminv1.StopScope{Principal: who.Name, WritesOnly: scope.GetWritesOnly()}
	}
	stop, err := halt.Trip(ctx, h.Store, who, scope, request.GetReason())
	return &adminv1.StopResponse{Stop: stop}, err
}

// Rearm lifts a stop.
func (h *Handlers) Rearm(ctx context.Context, request *adminv1.RearmRequest) (*adminv1.RearmResponse, error) {
	stop, err := halt.Rearm(ctx, h.Store, caller(ctx).Name, request.GetStopId(), request.GetReason())
	return &adminv1.RearmResponse{Stop: stop, Remaining: h.Store.Control().Stops}, err
}

// Panic ends every replica.
func (h *Handlers) Panic(ctx context.Context, request *adminv1.PanicRequest) (*adminv1.PanicResponse, error) {
	return &adminv1.PanicResponse{}, h.Brake.Panic(ctx, caller(ctx).Name, request.GetReason())
}

func (h *Handlers) stopsShownTo(who identity.Principal) []*adminv1.Stop {
	bundle, stops := h.Policy.Bundle(), h.Store.Control().Stops
	if bundle.HasRight(who, policy.RightStop, policy.RightRearm, policy.RightAudit, policy.RightAdmin) {
		return stops
	}
	return slices.DeleteFunc(slices.Clone(stops), func(stop *adminv1.Stop) bool {
		component := stop.GetScope().GetComponent()
		return component != "" && !bundle.Knows(who, component) || !halt.Covers(stop.GetScope(), halt.CallBy(who, component, tool.Mutate))
	})
}
