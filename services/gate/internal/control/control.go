// Package control is the small, rarely changing state that governs every
// decision. Each replica holds a copy; the store has the original.
package control

import (
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// State is one version of the control state. It never changes once built: to
// edit an object, clone it.
type State struct {
	Version    int64
	Principals map[string]*adminv1.Principal
	Components map[string]*adminv1.Component
	// Policy is nil until the first bundle is activated.
	Policy *adminv1.ActivePolicy
	Stops  []*adminv1.Stop
	// Panic is nil until the first panic.
	Panic *adminv1.Panic
	// Sessions is by id, and may hold some that have ended.
	Sessions  map[string]*adminv1.Session
	Incidents []*adminv1.Incident
	// Suspicions is by principal.
	Suspicions map[string]*adminv1.Suspicion

	holders map[[sha256.Size]byte]holder
}

type holder struct {
	principal, tokenID string
}

// New indexes the stored objects.
func New(version int64, objects []proto.Message) (*State, error) {
	s := &State{
		Version:    version,
		Principals: map[string]*adminv1.Principal{},
		Components: map[string]*adminv1.Component{},
		Sessions:   map[string]*adminv1.Session{},
		Suspicions: map[string]*adminv1.Suspicion{},
		holders:    map[[sha256.Size]byte]holder{},
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *adminv1.Principal:
			s.Principals[o.GetName()] = o
			for _, token := range o.GetTokens() {
				s.hold(o.GetName(), token)
			}
		case *adminv1.Session:
			s.Sessions[o.GetName()] = o
			s.hold(o.GetAgent(), o.GetToken())
		case *adminv1.Incident:
			s.Incidents = append(s.Incidents, o)
		case *adminv1.Suspicion:
			s.Suspicions[o.GetName()] = o
		case *adminv1.Component:
			s.Components[o.GetName()] = o
		case *adminv1.ActivePolicy:
			s.Policy = o
		case *adminv1.Stop:
			s.Stops = append(s.Stops, o)
		case *adminv1.Panic:
			s.Panic = o
		default:
			// It might restrict something, so it can't be ignored.
			return nil, fmt.Errorf("unknown control object %s", proto.MessageName(object))
		}
	}
	return s, nil
}

func (s *State) hold(principal string, token *adminv1.Token) {
	var hash [sha256.Size]byte
	copy(hash[:], token.GetSha256())
	s.holders[hash] = holder{principal, token.GetId()}
}

// Holder returns who was given the token with this hash, live or not.
func (s *State) Holder(hash [sha256.Size]byte) (principal, tokenID string) {
	h := s.holders[hash]
	return h.principal, h.tokenID
}

// Edit is a change to the control state, with the record that tells of it.
// One without a record changes nothing.
type Edit struct {
	Record      *adminv1.Record
	Put, Remove []proto.Message
}

// Key tells an object from others of its type. A type with no name has one object.
func Key(object proto.Message) string {
	if named, ok := object.(interface{ GetName() string }); ok {
		return named.GetName()
	}
	return ""
}
