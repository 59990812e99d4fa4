package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/approval"
)

func (h *Handlers) desk() approval.Desk {
	return approval.Desk{Store: h.Store, Policy: h.Policy, Brake: h.Brake, Lives: h.Config.Approvals}
}

// Approve records an approval, and starts the action if its proposer asked for that.
func (h *Handlers) Approve(ctx context.Context, request *adminv1.ApproveRequest) (*adminv1.ApproveResponse, error) {
	action, err := h.desk().Approve(ctx, caller(ctx), request.GetActionId(), request.GetDigest())
	if err != nil {
		return nil, err
	}
	h.Kernel.Tend(ctx, proto.CloneOf(action))
	return &adminv1.ApproveResponse{Action: action}, nil
}

// Reject ends a waiting action.
func (h *Handlers) Reject(ctx context.Context, request *adminv1.RejectRequest) (*adminv1.RejectResponse, error) {
	action, err := h.desk().Reject(ctx, caller(ctx), request.GetActionId(), request.GetReason())
	return &adminv1.RejectResponse{Action: action}, err
}
