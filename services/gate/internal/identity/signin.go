package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// Where a person's token can come from, other than an admin.
const (
	sourceProvider = "provider"
	sourceLink     = "link"
	sourceCode     = "code"
)

// mostSignIns bounds what one person can add to the state that every replica holds.
const mostSignIns = 32

// ErrBarred refuses a principal that an admin has revoked.
var ErrBarred = errors.New("an admin has revoked this principal, and can readmit it")

// Issued is a new token with its secret, which is not stored.
type Issued struct {
	Secret string
	Token  *adminv1.Token
}

func newIssued(source string, life time.Duration) Issued {
	secret, hash := NewSecret()
	token := newToken(hash, life)
	token.Source = source
	return Issued{secret, token}
}

// Person is someone for whom the identity provider has vouched.
type Person struct {
	Name, Subject string
	Groups        []string
}

// SignIn gives a person a token that carries the provider's groups. flow is for the record.
func SignIn(ctx context.Context, s Store, person Person, flow string, life time.Duration) (Issued, error) {
	if err := CheckName(person.Name, "user"); err != nil {
		return Issued{}, err
	}
	issued := newIssued(sourceProvider, life)
	issued.Token.Groups = person.Groups
	return issued, s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		principal := editable(state, person.Name)
		if principal.GetBarred() {
			return control.Edit{}, ErrBarred
		}
		return add("sign_in", principal, issued.Token, audit.Fields{"flow": flow, "subject": audit.Name(person.Subject), "groups": person.Groups}), nil
	})
}

// add makes room by ending the oldest sign-in, but never the one that the new token depends on.
func add(kind string, principal *adminv1.Principal, token *adminv1.Token, detail audit.Fields) control.Edit {
	var others []int
	for i, t := range principal.GetTokens() {
		if t.GetSource() != "" && t.GetId() != token.GetParentId() {
			others = append(others, i)
		}
	}
	if len(others) >= mostSignIns {
		detail["ended"] = principal.GetTokens()[others[0]].GetId()
		principal.Tokens = slices.Delete(principal.Tokens, others[0], others[0]+1)
	}
	principal.Tokens = append(principal.Tokens, token)
	detail["token"], detail["expires"] = token.GetId(), token.GetExpires().AsTime()
	return control.Edit{Record: audit.Event(kind, principal.GetName(), detail), Put: []proto.Message{principal}}
}

// SignOut ends the token that who signed in with.
func SignOut(ctx context.Context, s Store, who Principal) error {
	return s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		principal := editable(state, who.Name)
		token := take(principal, who.TokenID)
		if source := token.GetSource(); source != sourceProvider && source != sourceLink {
			return control.Edit{}, errors.New("this token is not from a person's sign-in; an admin can revoke it")
		}
		return control.Edit{Record: audit.Event("sign_out", who.Name, audit.Fields{"token": who.TokenID}), Put: []proto.Message{principal}}, nil
	})
}

// Readmit lifts the bar that [Revoke] set. What was revoked stays so.
func Readmit(ctx context.Context, s Store, by, name string) error {
	return s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		principal := editable(state, name)
		if !principal.GetBarred() {
			return control.Edit{}, fmt.Errorf("%s is not barred", audit.Name(name))
		}
		principal.Barred = false
		return control.Edit{Record: audit.Event("principal.readmit", by, audit.Fields{"principal": name}), Put: []proto.Message{principal}}, nil
	})
}

func find(principal *adminv1.Principal, tokenID string) *adminv1.Token {
	for _, token := range principal.GetTokens() {
		if token.GetId() == tokenID {
			return token
		}
	}
	return nil
}

func take(principal *adminv1.Principal, tokenID string) *adminv1.Token {
	token := find(principal, tokenID)
	principal.Tokens = slices.DeleteFunc(principal.Tokens, func(t *adminv1.Token) bool { return t == token })
	return token
}
