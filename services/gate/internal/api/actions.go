package api

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// GetAction returns one action. One that the caller may not see is not found.
func (h *Handlers) GetAction(ctx context.Context, request *adminv1.GetActionRequest) (*adminv1.GetActionResponse, error) {
	action, err := h.Store.Action(ctx, audit.Name(request.GetActionId()))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if err != nil || h.Kernel.View(caller(ctx), action) == nil {
		return nil, status.Errorf(codes.NotFound, "there is no action %s that you may see", audit.Name(request.GetActionId()))
	}
	return &adminv1.GetActionResponse{Action: h.Kernel.View(caller(ctx), action)}, nil
}

// ListActions returns a page of the actions that the caller may see.
func (h *Handlers) ListActions(ctx context.Context, request *adminv1.ListActionsRequest) (*adminv1.ListActionsResponse, error) {
	const usual, most = 50, 1000
	who, out := caller(ctx), &adminv1.ListActionsResponse{}
	filter := store.ActionFilter{States: request.GetStates(), Principal: request.GetPrincipal(), Component: request.GetComponent(), Before: request.GetBefore()}
	finished := func(state gatev1.ActionState) bool { return !ledger.Waiting(&gatev1.Action{State: state}) }
	filter.Unfinished = len(filter.States) > 0 && !slices.ContainsFunc(filter.States, finished) // selects the small index
	if !who.Human() {
		filter.Principal = cmp.Or(filter.Principal, who.Name) // spares the search through everyone else's
	}
	for action, err := range h.Store.Actions(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if action = h.Kernel.View(who, action); action == nil {
			continue
		}
		if out.More = len(out.GetActions()) == int(min(cmp.Or(request.GetLimit(), usual), most)); out.GetMore() {
			break
		}
		preview := action.GetPreview()
		action.Preview = &adapterv1.Preview{Summary: preview.GetSummary(), Classes: preview.GetClasses(), Irreversible: preview.GetIrreversible()}
		action.ArgsJson, action.Receipt = "", nil
		if action.GetPlan() != nil {
			action.Plan = &gatev1.Plan{}
		}
		out.Actions = append(out.Actions, action)
	}
	return out, nil
}
