package api

import (
	"context"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// RegisterComponent records where a component's adapter is.
func (h *Handlers) RegisterComponent(ctx context.Context, request *adminv1.RegisterComponentRequest) (*adminv1.RegisterComponentResponse, error) {
	component, err := h.Registry.Register(ctx, caller(ctx).Name, request.GetName(), request.GetAddresses())
	return &adminv1.RegisterComponentResponse{Component: component}, err
}

// PromoteComponent opens a component to calls.
func (h *Handlers) PromoteComponent(ctx context.Context, request *adminv1.PromoteComponentRequest) (*adminv1.PromoteComponentResponse, error) {
	component, err := h.Registry.Promote(ctx, caller(ctx).Name, request.GetName())
	return &adminv1.PromoteComponentResponse{Component: component}, err
}

// DemoteComponent closes a component to calls.
func (h *Handlers) DemoteComponent(ctx context.Context, request *adminv1.DemoteComponentRequest) (*adminv1.DemoteComponentResponse, error) {
	component, err := h.Registry.Demote(ctx, caller(ctx).Name, request.GetName())
	return &adminv1.DemoteComponentResponse{Component: component}, err
}

// RemoveComponent forgets a component.
func (h *Handlers) RemoveComponent(ctx context.Context, request *adminv1.RemoveComponentRequest) (*adminv1.RemoveComponentResponse, error) {
	return &adminv1.RemoveComponentResponse{}, h.Registry.Remove(ctx, caller(ctx).Name, request.GetName())
}

// ListComponents lists every component with its health.
func (h *Handlers) ListComponents(ctx context.Context, _ *adminv1.ListComponentsRequest) (*adminv1.ListComponentsResponse, error) {
	return &adminv1.ListComponentsResponse{Components: h.componentStatuses(ctx, func(*adminv1.Component) bool { return true })}, nil
}
