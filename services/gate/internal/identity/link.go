package identity

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

const linkLife = 2 * time.Minute

// ErrLinkGone doesn't say which, since a stranger may be asking.
var ErrLinkGone = errors.New("the link is unknown, used or expired")

// NewLink makes the code of a one-time link. It is no token: only [UseLink] takes it.
func NewLink(ctx context.Context, s Store, who Principal) (Issued, error) {
	code := newIssued(sourceCode, linkLife)
	return code, s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		principal := editable(state, who.Name)
		// Or a stolen cookie could be multiplied, and outlast its owner's signing out.
		if parent := find(principal, who.TokenID); parent == nil || parent.GetParentId() != "" {
			return control.Edit{}, errors.New("a sign-in from a link can't make another link")
		}
		code.Token.ParentId = who.TokenID
		return add("sign_in.link", principal, code.Token, audit.Fields{"parent": who.TokenID}), nil
	})
}

// LinkWaits reports whether [UseLink] would take a code.
func LinkWaits(state *control.State, code string) bool {
	_, link := waitingLink(state, code)
	return link != nil
}

func waitingLink(state *control.State, code string) (name string, _ *adminv1.Token) {
	name, id := state.Holder(sha256.Sum256([]byte(code)))
	link := find(state.Principals[name], id)
	if _, signedIn := Current(state, name, link.GetParentId()); !signedIn || link.GetSource() != sourceCode || !live(link) {
		return "", nil
	}
	return name, link
}

// UseLink trades a code for a token, once across all replicas.
func UseLink(ctx context.Context, s Store, code string, life time.Duration) (Issued, error) {
	issued := newIssued(sourceLink, life)
	return issued, s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		name, link := waitingLink(state, code)
		if link == nil {
			return control.Edit{}, ErrLinkGone
		}
		principal := editable(state, name)
		take(principal, link.GetId())
		issued.Token.ParentId = link.GetParentId()
		return add("sign_in", principal, issued.Token, audit.Fields{"flow": "link", "parent": link.GetParentId()}), nil
	})
}
