package identity

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// mostPrincipals keeps an issuer from filling the state that every replica holds.
const mostPrincipals = 10_000

// Agent is one for whom a trusted issuer or CA has vouched.
//
// Its credential isn't stored. Instead it is enrolled: it gets a token whose secret nobody
// has, so that [Current] and [Revoke] work on any replica, and across its short-lived JWTs.
type Agent struct {
	// Source is issuer:NAME or ca:NAME.
	Source, Subject string
	Name            string
	Groups          []string
}

func isEnrolment(token *adminv1.Token) bool { return strings.Contains(token.GetSource(), ":") }

func (a Agent) enrolment(principal *adminv1.Principal) *adminv1.Token {
	for _, token := range principal.GetTokens() {
		if token.GetSource() == a.Source && slices.Equal(token.GetGroups(), a.Groups) && live(token) {
			return token
		}
	}
	return nil
}

// Enrolled returns the agent as a principal, and for how much longer that holds, which is zero if it doesn't.
func (a Agent) Enrolled(state *control.State) (Principal, time.Duration, error) {
	principal := state.Principals[a.Name]
	if principal.GetBarred() {
		return Principal{}, 0, ErrBarred
	}
	token := a.enrolment(principal)
	if token == nil {
		return Principal{}, 0, nil
	}
	return Principal{Name: a.Name, Groups: token.GetGroups(), TokenID: token.GetId()}, time.Until(token.GetExpires().AsTime()), nil
}

// Enrol makes the agent's enrolment last for life, unless it has more than enough left.
func (a Agent) Enrol(ctx context.Context, s Store, enough, life time.Duration) error {
	if err := CheckName(a.Name, "agent"); err != nil {
		return err
	}
	return s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		if _, left, err := a.Enrolled(state); err != nil || left > enough {
			return control.Edit{}, err
		}
		if state.Principals[a.Name] == nil && len(state.Principals) >= mostPrincipals {
			return control.Edit{}, fmt.Errorf("the gate has %d principals, and enrols no more", len(state.Principals))
		}
		principal, token := editable(state, a.Name), newIssued(a.Source, life).Token
		token.Groups = a.Groups
		if old := a.enrolment(principal); old != nil {
			token.Id = take(principal, old.GetId()).GetId() // its waiting actions name this id
		}
		return add("sign_in", principal, token, audit.Fields{"flow": a.Source, "subject": audit.Name(a.Subject), "groups": a.Groups}), nil
	})
}
