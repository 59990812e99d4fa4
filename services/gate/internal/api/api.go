// Package api is the one set of handlers behind both ports. Handlers translate
// and delegate; decisions about proposals are the pipeline's.
package api

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/registry"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Handlers implements GateService and AdminService. Each call must come
// through [Door.Intercept].
type Handlers struct {
	pipeline.Parts
	Kernel   *pipeline.Kernel
	Registry registry.Registry
}

// Propose runs the pipeline.
func (h *Handlers) Propose(ctx context.Context, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.Propose(ctx, caller(ctx), request), nil
}

// CallTool runs the pipeline for a call as a model made it.
func (h *Handlers) CallTool(ctx context.Context, request *gatev1.CallToolRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.CallTool(ctx, caller(ctx), request), nil
}

// Resume continues an action.
func (h *Handlers) Resume(ctx context.Context, request *gatev1.ResumeRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.Resume(ctx, caller(ctx), request), nil
}

// Undo proposes to take an action back.
func (h *Handlers) Undo(ctx context.Context, request *gatev1.UndoRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.Undo(ctx, caller(ctx), request), nil
}

// SubmitPlan starts a plan.
func (h *Handlers) SubmitPlan(ctx context.Context, request *gatev1.SubmitPlanRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.SubmitPlan(ctx, caller(ctx), request), nil
}

// ResumePlan continues a plan.
func (h *Handlers) ResumePlan(ctx context.Context, request *gatev1.ResumePlanRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.ResumePlan(ctx, caller(ctx), request), nil
}

// InterruptPlan ends a plan early.
func (h *Handlers) InterruptPlan(ctx context.Context, request *gatev1.InterruptPlanRequest) (*gatev1.ProposeResponse, error) {
	return h.Kernel.InterruptPlan(ctx, caller(ctx), request), nil
}

// ListTools lists what the caller can use.
func (h *Handlers) ListTools(ctx context.Context, _ *gatev1.ListToolsRequest) (*gatev1.ListToolsResponse, error) {
	tools, err := h.Kernel.Tools(caller(ctx))
	return &gatev1.ListToolsResponse{Tools: tools}, err
}

// statusOf gives a handler's error its code. One with none says why the request
// can't be met as things stand.
func statusOf(err error) error {
	switch _, coded := status.FromError(err); {
	case coded:
		return err
	case errors.Is(err, store.ErrUnavailable):
		return status.Error(codes.Unavailable, store.ErrUnavailable.Error()+"; try again later")
	default:
		return status.Error(codes.FailedPrecondition, err.Error())
	}
}
