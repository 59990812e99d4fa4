package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// DefaultTokenLife is how long a token lasts unless its issuer says otherwise.
const DefaultTokenLife = 90 * 24 * time.Hour

// NewSecret makes a token and its hash. It has 256 random bits, so a fast hash
// is enough, and a prefix by which redaction knows it.
func NewSecret() (string, [sha256.Size]byte) {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // never fails
	secret := "ilk_" + base64.RawURLEncoding.EncodeToString(random)
	return secret, sha256.Sum256([]byte(secret))
}

func newToken(hash [sha256.Size]byte, life time.Duration) *adminv1.Token {
	return &adminv1.Token{Id: hex.EncodeToString(hash[:6]), Sha256: hash[:], Expires: timestamppb.New(time.Now().Add(life).Truncate(time.Second))}
}

// Store is where principals are kept.
type Store interface {
	Govern(context.Context, func(*control.State) (control.Edit, error)) error
}

// IssueToken gives a principal a new token, and returns its secret this once.
func IssueToken(ctx context.Context, s Store, by string, request *adminv1.IssueTokenRequest) (*adminv1.IssueTokenResponse, error) {
	life := DefaultTokenLife
	if request.GetLife() != nil {
		life = request.GetLife().AsDuration()
	}
	secret, hash := NewSecret()
	token := newToken(hash, life)
	err := s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		return issue(state, by, request.GetPrincipal(), request.GetGroups(), token)
	})
	if err != nil {
		return nil, err
	}
	return &adminv1.IssueTokenResponse{Secret: secret, Token: &adminv1.Token{Id: token.GetId(), Expires: token.GetExpires()}}, nil
}

// Seed gives a store with no principals its first tokens. Principals are never
// removed, so a token that was revoked doesn't come back this way.
func Seed(ctx context.Context, s Store, hashes map[string][sha256.Size]byte) error {
	return s.Govern(ctx, func(state *control.State) (edit control.Edit, err error) {
		if len(state.Principals) > 0 || len(hashes) == 0 {
			return edit, nil
		}
		ids := audit.Fields{}
		for name, hash := range hashes {
			token := newToken(hash, DefaultTokenLife)
			ids[name] = token.GetId()
			edit.Put = append(edit.Put, &adminv1.Principal{Name: name, Tokens: []*adminv1.Token{token}})
		}
		edit.Record = audit.Event("token.seed", "system:gate", audit.Fields{"tokens": ids})
		return edit, nil
	})
}

// issue keeps the principal's groups unless others are given.
func issue(state *control.State, by, name string, groups []string, token *adminv1.Token) (control.Edit, error) {
	if err := CheckName(name, "agent", "user"); err != nil {
		return control.Edit{}, err
	}
	for _, group := range groups {
		if err := CheckName("group:"+group, "group"); err != nil {
			return control.Edit{}, err
		}
	}
	if !token.GetExpires().AsTime().After(time.Now()) {
		return control.Edit{}, errors.New("a token's life must be at least a second")
	}
	if len(groups) == 0 {
		groups = state.Principals[name].GetGroups()
	}
	principal := editable(state, name)
	principal.Groups, principal.Tokens = groups, append(principal.Tokens, token)
	return control.Edit{
		Record: audit.Event("token.issue", by, audit.Fields{"principal": name, "groups": groups, "token": token.GetId(), "expires": token.GetExpires().AsTime()}),
		Put:    []proto.Message{principal},
	}, nil
}

// editable returns a copy of a principal, new or known, without its expired tokens.
func editable(state *control.State, name string) *adminv1.Principal {
	principal := proto.CloneOf(state.Principals[name])
	if principal == nil {
		return &adminv1.Principal{Name: name}
	}
	principal.Tokens = slices.DeleteFunc(principal.Tokens, func(t *adminv1.Token) bool { return !live(t) })
	return principal
}

// Revoke is the edit that ends one of a principal's tokens or, with no id, all.
// Those of an agent's sessions count. Ending all, or an enrolment, also bars the
// principal, or a credential from elsewhere would bring it straight back.
func Revoke(state *control.State, by, name, tokenID string) (edit control.Edit, revoked []string, err error) {
	principal := proto.CloneOf(state.Principals[name])
	if principal == nil {
		return edit, nil, fmt.Errorf("there is no principal %s", audit.Name(name))
	}
	principal.Tokens = slices.DeleteFunc(principal.Tokens, func(t *adminv1.Token) bool {
		if tokenID != "" && t.GetId() != tokenID {
			return false
		}
		revoked = append(revoked, t.GetId())
		principal.Barred = principal.GetBarred() || isEnrolment(t)
		return true
	})
	principal.Barred = principal.GetBarred() || tokenID == ""
	for _, id := range slices.Sorted(maps.Keys(state.Sessions)) {
		if session := state.Sessions[id]; session.GetAgent() == name && (tokenID == "" || tokenID == id) {
			edit.Remove, revoked = append(edit.Remove, session), append(revoked, id)
		}
	}
	if tokenID != "" && revoked == nil {
		return edit, nil, fmt.Errorf("%s has no token %s", name, audit.Name(tokenID))
	}
	edit.Record, edit.Put = audit.Event("token.revoke", by, audit.Fields{"principal": name, "tokens": revoked, "barred": principal.GetBarred()}), []proto.Message{principal}
	return edit, revoked, nil
}
