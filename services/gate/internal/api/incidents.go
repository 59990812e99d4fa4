package api

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/incident"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

func (h *Handlers) command(ctx context.Context) incident.Command {
	return incident.Command{Store: h.Store, Grants: h.Policy.Bundle().Grants, By: caller(ctx)}
}

// mayCommand admits those who could be an incident's captain, or overrule one.
func (h *Handlers) mayCommand(ctx context.Context) error {
	if !h.Policy.Bundle().HasRight(caller(ctx), policy.RightCaptain, policy.RightAdmin) {
		return needsRight(caller(ctx), policy.RightCaptain)
	}
	return nil
}

// DeclareIncident seats the caller as captain.
func (h *Handlers) DeclareIncident(ctx context.Context, request *adminv1.DeclareIncidentRequest) (*adminv1.DeclareIncidentResponse, error) {
	moved, err := h.command(ctx).Declare(ctx, request.GetZones(), request.GetReason())
	return &adminv1.DeclareIncidentResponse{Incident: moved}, err
}

// AttachSession lets a session make changes during an incident.
func (h *Handlers) AttachSession(ctx context.Context, request *adminv1.AttachSessionRequest) (*adminv1.AttachSessionResponse, error) {
	moved, err := h.command(ctx).Attach(ctx, request.GetIncidentId(), request.GetSessionId())
	return &adminv1.AttachSessionResponse{Incident: moved}, err
}

// TransferIncident offers, moves or empties the captain's seat.
func (h *Handlers) TransferIncident(ctx context.Context, request *adminv1.TransferIncidentRequest) (*adminv1.TransferIncidentResponse, error) {
	if err := h.mayCommand(ctx); err != nil {
		return nil, err
	}
	if request.GetVacate() == (request.GetTo() != "") {
		return nil, errors.New("either name the next captain, or vacate the seat")
	}
	moved, err := h.command(ctx).Transfer(ctx, request.GetIncidentId(), request.GetTo(), request.GetReason())
	return &adminv1.TransferIncidentResponse{Incident: moved}, err
}

// AcceptIncident takes the captain's seat.
func (h *Handlers) AcceptIncident(ctx context.Context, request *adminv1.AcceptIncidentRequest) (*adminv1.AcceptIncidentResponse, error) {
	moved, err := h.command(ctx).Accept(ctx, request.GetIncidentId())
	return &adminv1.AcceptIncidentResponse{Incident: moved}, err
}

// ResolveIncident ends an incident.
func (h *Handlers) ResolveIncident(ctx context.Context, request *adminv1.ResolveIncidentRequest) (*adminv1.ResolveIncidentResponse, error) {
	if err := h.mayCommand(ctx); err != nil {
		return nil, err
	}
	moved, err := h.command(ctx).Resolve(ctx, request.GetIncidentId(), request.GetReason())
	return &adminv1.ResolveIncidentResponse{Incident: moved}, err
}

// ListIncidents lists the incidents that the caller may see.
func (h *Handlers) ListIncidents(ctx context.Context, _ *adminv1.ListIncidentsRequest) (*adminv1.ListIncidentsResponse, error) {
	return &adminv1.ListIncidentsResponse{Incidents: h.incidentsShownTo(caller(ctx))}, nil
}

func (h *Handlers) incidentsShownTo(who identity.Principal) (shown []*adminv1.Incident) {
	bundle, state := h.Policy.Bundle(), h.Store.Control()
	all := bundle.HasRight(who, policy.RightCaptain, policy.RightAdmin, policy.RightAudit)
	for _, declared := range state.Incidents {
		concerned := all
		for component := range state.Components {
			concerned = concerned || bundle.Knows(who, component) && incident.Covers(declared, bundle.Zone(component).Name)
		}
		if concerned {
			declared = proto.CloneOf(declared)
			declared.Captain = incident.Captain(state, bundle.Grants, declared)
			shown = append(shown, declared)
		}
	}
	return shown
}
