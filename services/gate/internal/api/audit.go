package api

import (
	"context"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/retention"
)

// ListAudit returns a page of the log.
func (h *Handlers) ListAudit(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
	return h.Store.ListAudit(ctx, request)
}

// CountDecisions sums up the end of the log.
func (h *Handlers) CountDecisions(ctx context.Context, _ *adminv1.CountDecisionsRequest) (*adminv1.CountDecisionsResponse, error) {
	counts, err := h.Store.CountDecisions(ctx)
	return &adminv1.CountDecisionsResponse{Counts: counts}, err
}

// SignCheckpoint returns a checkpoint or an evidence pack.
func (h *Handlers) SignCheckpoint(ctx context.Context, request *adminv1.SignCheckpointRequest) (*adminv1.SignCheckpointResponse, error) {
	return audit.Sign(ctx, h.Store.ListAudit, h.Config.Audit.SigningKey, request.GetActionId())
}

// Purge does the next part of a purge.
func (h *Handlers) Purge(ctx context.Context, request *adminv1.PurgeRequest) (*adminv1.PurgeResponse, error) {
	return retention.Purge(ctx, h.Store, caller(ctx).Name, request)
}
