package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// OpenSession opens a session in the caller's name.
func (h *Handlers) OpenSession(ctx context.Context, request *adminv1.OpenSessionRequest) (*adminv1.OpenSessionResponse, error) {
	who := caller(ctx)
	if !who.Human() {
		return nil, status.Errorf(codes.PermissionDenied, "only a person can open a session, and you are %s", who.Name)
	}
	knows := func(component string) bool { return h.Policy.Bundle().Knows(who, component) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(h.Store.Control().Components)), knows) {
		return nil, status.Errorf(codes.PermissionDenied, "%s holds no grant on any component, so the session could do nothing", who.Name)
	}
	return identity.OpenSession(ctx, h.Store, who, request)
}

// ListSessions lists the open sessions that the caller may see, those that end first at the top.
func (h *Handlers) ListSessions(ctx context.Context, _ *adminv1.ListSessionsRequest) (*adminv1.ListSessionsResponse, error) {
	out, state := &adminv1.ListSessionsResponse{}, h.Store.Control()
	shown := h.ownSessionOr(caller(ctx), policy.RightCaptain, policy.RightStop, policy.RightAdmin, policy.RightAudit)
	for _, session := range state.Sessions {
		if shown(session) && identity.Open(state, session) {
			out.Sessions = append(out.Sessions, identity.Shown(session))
		}
	}
	slices.SortFunc(out.GetSessions(), func(a, b *adminv1.Session) int {
		return cmp.Or(a.GetToken().GetExpires().AsTime().Compare(b.GetToken().GetExpires().AsTime()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return out, nil
}

// CloseSession ends a session.
func (h *Handlers) CloseSession(ctx context.Context, request *adminv1.CloseSessionRequest) (*adminv1.CloseSessionResponse, error) {
	who := caller(ctx)
	err := identity.CloseSession(ctx, h.Store, who, request.GetSessionId(), h.ownSessionOr(who, policy.RightStop, policy.RightAdmin))
	if errors.Is(err, identity.ErrNoSession) {
		err = status.Error(codes.PermissionDenied, err.Error())
	}
	return &adminv1.CloseSessionResponse{}, err
}

func (h *Handlers) ownSessionOr(who identity.Principal, rights ...string) func(*adminv1.Session) bool {
	all := h.Policy.Bundle().HasRight(who, rights...)
	return func(session *adminv1.Session) bool {
		return all || session.GetOpenedBy() == who.Name || session.GetName() == who.Session.GetName()
	}
}
