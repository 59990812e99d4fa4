package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

const (
	defaultSessionLife = time.Hour
	longestSessionLife = 7 * 24 * time.Hour
	// Every replica holds every session, and every call in one is matched against its patterns.
	mostSessions   = 200
	mostPatterns   = 64
	longestPattern = 256
)

// OpenSession gives a person a token for an agent, and returns its secret this once.
func OpenSession(ctx context.Context, s Store, by Principal, request *adminv1.OpenSessionRequest) (*adminv1.OpenSessionResponse, error) {
	life := defaultSessionLife
	if request.GetLife() != nil {
		life = request.GetLife().AsDuration()
	}
	if life < time.Second || life > longestSessionLife {
		return nil, errors.New("a session's life must be from a second to 7 days")
	}
	if err := cmp.Or(CheckName(request.GetAgent(), "agent"), checkScope(request.GetScope())); err != nil {
		return nil, err
	}
	secret, hash := NewSecret()
	token := newToken(hash, life)
	session := &adminv1.Session{
		Name: token.GetId(), Agent: request.GetAgent(), OpenedBy: by.Name, OpenerTokenId: by.TokenID,
		Token: token, Scope: request.GetScope(), Reason: audit.Words(request.GetReason()),
	}
	err := s.Govern(ctx, func(state *control.State) (edit control.Edit, _ error) {
		if state.Principals[session.GetAgent()] == nil {
			return edit, fmt.Errorf("there is no principal %s; an admin can add it", session.GetAgent())
		}
		open := 0
		for _, other := range state.Sessions {
			if !Open(state, other) {
				edit.Remove = append(edit.Remove, other)
			} else if other.GetOpenedBy() == by.Name {
				open++
			}
		}
		if open >= mostSessions {
			return edit, fmt.Errorf("you have %d sessions open, which is the limit; close one", open)
		}
		edit.Put = []proto.Message{session}
		edit.Record = sessionRecord("session.open", by, session, audit.Fields{"scope": session.GetScope(), "expires": token.GetExpires().AsTime(), "reason": session.GetReason()})
		return edit, nil
	})
	if err != nil {
		return nil, err
	}
	return &adminv1.OpenSessionResponse{Secret: secret, Session: Shown(session)}, nil
}

func checkScope(scope *adminv1.SessionScope) error {
	if len(scope.ProtoReflect().GetUnknown()) > 0 { // ignoring it would open more than was meant
		return errors.New("the scope has a field that this gate doesn't know; upgrade the gate")
	}
	patterns := slices.Concat(scope.GetTools(), scope.GetComponents(), scope.GetNamespaces())
	if len(patterns) > mostPatterns || slices.ContainsFunc(patterns, func(p string) bool { return p == "" || len(p) > longestPattern }) {
		return fmt.Errorf("a scope has up to %d names or patterns, each of 1 to %d bytes", mostPatterns, longestPattern)
	}
	for _, pattern := range scope.GetTools() {
		if !slices.ContainsFunc(table.Rows(), func(row tool.Row) bool { return glob.Match(pattern, row.Name) }) {
			return fmt.Errorf("no tool matches %q", audit.Name(pattern))
		}
	}
	return nil
}

// ErrNoSession reports that a session doesn't exist, or isn't the caller's to close.
var ErrNoSession = errors.New("there is no session with that id that you may close")

// CloseSession ends a session, if it is one that the caller may end.
func CloseSession(ctx context.Context, s Store, by Principal, id string, may func(*adminv1.Session) bool) error {
	return s.Govern(ctx, func(state *control.State) (edit control.Edit, _ error) {
		session := state.Sessions[id]
		if session == nil || !may(session) {
			return edit, ErrNoSession
		}
		return control.Edit{Record: sessionRecord("session.close", by, session, audit.Fields{}), Remove: []proto.Message{session}}, nil
	})
}

// Open reports whether a session's token still works.
func Open(state *control.State, session *adminv1.Session) bool {
	_, open := Current(state, session.GetAgent(), session.GetName())
	return open && session != nil
}

// Shown returns a session without its token's hash.
func Shown(session *adminv1.Session) *adminv1.Session {
	if session = proto.CloneOf(session); session != nil {
		session.Token.Sha256 = nil
	}
	return session
}

func sessionRecord(kind string, by Principal, session *adminv1.Session, detail audit.Fields) *audit.Record {
	detail["session"], detail["agent"], detail["token"] = session.GetName(), session.GetAgent(), by.TokenID
	record := audit.Event(kind, by.Name, detail)
	record.Originator = session.GetOpenedBy()
	return record
}
