package api

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// IssueToken issues a token.
func (h *Handlers) IssueToken(ctx context.Context, request *adminv1.IssueTokenRequest) (*adminv1.IssueTokenResponse, error) {
	return identity.IssueToken(ctx, h.Store, caller(ctx).Name, request)
}

// RevokeTokens ends one or all of a principal's tokens.
func (h *Handlers) RevokeTokens(ctx context.Context, request *adminv1.RevokeTokensRequest) (*adminv1.RevokeTokensResponse, error) {
	out := &adminv1.RevokeTokensResponse{}
	return out, h.Store.Govern(ctx, func(state *control.State) (edit control.Edit, err error) {
		edit, out.TokenIds, err = identity.Revoke(state, caller(ctx).Name, request.GetPrincipal(), request.GetTokenId())
		return edit, err
	})
}

// ListPrincipals lists principals and their tokens, without the hashes.
func (h *Handlers) ListPrincipals(context.Context, *adminv1.ListPrincipalsRequest) (*adminv1.ListPrincipalsResponse, error) {
	out, principals := &adminv1.ListPrincipalsResponse{}, h.Store.Control().Principals
	for _, name := range slices.Sorted(maps.Keys(principals)) {
		principal := proto.CloneOf(principals[name])
		for _, token := range principal.GetTokens() {
			token.Sha256 = nil
		}
		out.Principals = append(out.Principals, principal)
	}
	return out, nil
}

// ReadmitPrincipal lifts the bar that a revocation set.
func (h *Handlers) ReadmitPrincipal(ctx context.Context, request *adminv1.ReadmitPrincipalRequest) (*adminv1.ReadmitPrincipalResponse, error) {
	return &adminv1.ReadmitPrincipalResponse{}, identity.Readmit(ctx, h.Store, caller(ctx).Name, request.GetPrincipal())
}

// CreateSignInLink gives a person a one-time link to the console.
func (h *Handlers) CreateSignInLink(ctx context.Context, _ *adminv1.CreateSignInLinkRequest) (*adminv1.CreateSignInLinkResponse, error) {
	who := caller(ctx)
	if !who.Human() {
		return nil, status.Errorf(codes.PermissionDenied, "only a person can sign in to the console, and you are %s", who.Name)
	}
	code, err := identity.NewLink(ctx, h.Store, who)
	if err != nil {
		return nil, err
	}
	return &adminv1.CreateSignInLinkResponse{Url: h.Config.PublicURL + "/auth/link?code=" + code.Secret, Expires: code.Token.GetExpires()}, nil
}

// SignOut ends the caller's sign-in.
func (h *Handlers) SignOut(ctx context.Context, _ *adminv1.SignOutRequest) (*adminv1.SignOutResponse, error) {
	return &adminv1.SignOutResponse{}, identity.SignOut(ctx, h.Store, caller(ctx))
}
