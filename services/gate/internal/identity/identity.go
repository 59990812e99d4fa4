// Package identity says who is calling. It grants nothing: that is the policy's job.
package identity

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/services/gate/internal/control"
)

// Principal is an authenticated caller.
type Principal struct {
	// Name is agent:NAME, user:NAME or system:NAME.
	Name   string
	Groups []string
	// TokenID names the token that it signed in with.
	TokenID string
}

// Human reports whether the principal can hold rights.
func (p Principal) Human() bool { return strings.HasPrefix(p.Name, "user:") }

// SameGroups reports whether two sightings of a principal have the same groups.
func (p Principal) SameGroups(other Principal) bool { return slices.Equal(p.Groups, other.Groups) }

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
	principal, token := state.Holder(sha256.Sum256([]byte(secret)), time.Now())
	if principal == nil {
		return Principal{}, false
	}
	return Principal{principal.GetName(), principal.GetGroups(), token.GetId()}, true
}

// Current returns a principal as it stands in state, provided that the token
// it once signed in with is still live.
func Current(state *control.State, name, tokenID string) (Principal, bool) {
	principal := state.Principals[name]
	for _, token := range principal.GetTokens() {
		if token.GetId() == tokenID && time.Now().Before(token.GetExpires().AsTime()) {
			return Principal{name, principal.GetGroups(), tokenID}, true
		}
	}
	return Principal{}, false
}
