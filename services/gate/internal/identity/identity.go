// Package identity says who is calling. It grants nothing: that is the policy's job.
package identity

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// Principal is an authenticated caller.
type Principal struct {
	// Name is agent:NAME, user:NAME or system:NAME.
	Name   string
	Groups []string
	// TokenID names the token that it signed in with.
	TokenID string
	// Session is set where the token is a session's. OriginatorGroups are then those of its opener.
	Session          *adminv1.Session
	OriginatorGroups []string
}

// Originator names the person through whose session the principal calls, if any.
func (p Principal) Originator() string { return p.Session.GetOpenedBy() }

// Proposed reports whether an action is the principal's own. What an agent did
// for one person is not its own when it works for another.
func (p Principal) Proposed(action *gatev1.Action) bool {
	return p.Name == action.GetPrincipal() && p.Originator() == action.GetOriginator()
}

// Answers reports whether an action is the principal's own, or came through a session that it opened.
func (p Principal) Answers(action *gatev1.Action) bool {
	return p.Proposed(action) || p.Name == action.GetOriginator()
}

// Human reports whether the principal can hold rights.
func (p Principal) Human() bool { return strings.HasPrefix(p.Name, "user:") }

// SameGroups reports whether two sightings of a principal have the same groups.
func (p Principal) SameGroups(other Principal) bool {
	return slices.Equal(p.Groups, other.Groups) && slices.Equal(p.OriginatorGroups, other.OriginatorGroups)
}

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.@+/-]{0,63}$`)

// CheckName accepts KIND:NAME for one of the given kinds.
func CheckName(subject string, kinds ...string) error {
	for _, kind := range kinds {
		if name, ok := strings.CutPrefix(subject, kind+":"); ok && namePattern.MatchString(name) {
			return nil
		}
	}
	return fmt.Errorf("%.80q must be %s:NAME, where NAME is up to 64 letters, digits and _ . @ + / -", subject, strings.Join(kinds, ":NAME or "))
}

// Authenticate finds who holds a token.
func Authenticate(state *control.State, secret string) (Principal, bool) {
	name, tokenID := state.Holder(sha256.Sum256([]byte(secret)))
	return Current(state, name, tokenID)
}

// Current returns a principal as it stands in state, provided that the token
// it once signed in with is still live.
func Current(state *control.State, name, tokenID string) (Principal, bool) {
	principal := state.Principals[name]
	who := Principal{Name: name, Groups: principal.GetGroups(), TokenID: tokenID}
	if session := state.Sessions[tokenID]; session != nil && session.GetAgent() == name && live(session.GetToken()) {
		person, signedIn := Current(state, session.GetOpenedBy(), session.GetOpenerTokenId())
		who.Session, who.OriginatorGroups = session, person.Groups
		return who, signedIn
	}
	for _, token := range principal.GetTokens() {
		if token.GetId() != tokenID || !live(token) {
			continue
		}
		switch token.GetSource() {
		case "":
		case sourceCode: // good only for [UseLink]
			return Principal{}, false
		case sourceLink:
			parent, signedIn := Current(state, name, token.GetParentId())
			who.Groups = parent.Groups
			return who, signedIn
		default:
			who.Groups = token.GetGroups()
		}
		return who, true
	}
	return Principal{}, false
}

func live(token *adminv1.Token) bool { return time.Now().Before(token.GetExpires().AsTime()) }
