package incident

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Command makes an incident's transitions for one person, and records each.
type Command struct {
	Store  *store.Store
	Grants *policy.Grants
	By     identity.Principal
}

// Declare opens an incident, and seats whoever declares it.
func (c Command) Declare(ctx context.Context, zones []string, reason string) (*adminv1.Incident, error) {
	const idLetters = 8
	incident := &adminv1.Incident{
		Name: strings.ToLower(rand.Text()[:idLetters]), Zones: slices.Compact(slices.Sorted(slices.Values(zones))),
		Reason: audit.Words(reason), DeclaredBy: c.By.Name, Captain: c.By.Name, Time: timestamppb.Now(),
	}
	mutable := c.Grants.MutableZones()
	for _, zone := range incident.GetZones() {
		if !slices.Contains(mutable, zone) {
			return nil, fmt.Errorf("no zone %s allows changes; the choices are: %s", audit.Name(zone), strings.Join(mutable, ", "))
		}
	}
	return incident, c.Store.Govern(ctx, func(state *control.State) (edit control.Edit, _ error) {
		for _, other := range state.Incidents {
			if len(zones) == 0 || slices.ContainsFunc(zones, func(zone string) bool { return Covers(other, zone) }) {
				return edit, fmt.Errorf("incident %s already covers some of those zones, and a zone has one captain", other.GetName())
			}
		}
		return control.Edit{Record: c.record("declare", incident, audit.Fields{"reason": incident.GetReason()}), Put: []proto.Message{incident}},
			qualified(state, c.Grants, incident, c.By.Name)
	})
}

// Attach lets a session that someone else opened make changes.
func (c Command) Attach(ctx context.Context, id, session string) (*adminv1.Incident, error) {
	return c.move(ctx, "attach", id, audit.Fields{"session": audit.Name(session)}, func(state *control.State, incident *adminv1.Incident) error {
		if Captain(state, c.Grants, incident) != c.By.Name {
			return errors.New("only the captain attaches a session")
		}
		if !identity.Open(state, state.Sessions[session]) {
			return fmt.Errorf("there is no open session %s", audit.Name(session))
		}
		incident.Attached = append(slices.DeleteFunc(incident.Attached, func(other string) bool { return other == session || state.Sessions[other] == nil }), session)
		return nil
	})
}

// Transfer offers the seat to someone or, with no name, empties it. An admin
// who isn't the captain needs no acceptance, but a reason.
func (c Command) Transfer(ctx context.Context, id, to, reason string) (*adminv1.Incident, error) {
	return c.move(ctx, "transfer", id, audit.Fields{"to": audit.Name(to), "reason": audit.Words(reason)}, func(state *control.State, incident *adminv1.Incident) error {
		if err := c.commands(state, incident, reason); err != nil {
			return err
		}
		if to != "" {
			if err := qualified(state, c.Grants, incident, to); err != nil {
				return err
			}
		}
		switch {
		case to == incident.GetCaptain():
			incident.OfferedTo = "" // takes an offer back
		case to != "" && Captain(state, c.Grants, incident) == c.By.Name:
			incident.OfferedTo = to
		default:
			seat(state, incident, to)
		}
		return nil
	})
}

// Accept takes a seat that is offered, or empty.
func (c Command) Accept(ctx context.Context, id string) (*adminv1.Incident, error) {
	return c.move(ctx, "accept", id, audit.Fields{}, func(state *control.State, incident *adminv1.Incident) error {
		if captain := Captain(state, c.Grants, incident); captain != "" && incident.GetOfferedTo() != c.By.Name {
			return fmt.Errorf("%s is the captain, and has not offered you the seat", captain)
		}
		seat(state, incident, c.By.Name)
		return qualified(state, c.Grants, incident, c.By.Name)
	})
}

// Resolve ends an incident.
func (c Command) Resolve(ctx context.Context, id, reason string) (*adminv1.Incident, error) {
	return c.move(ctx, resolve, id, audit.Fields{"reason": audit.Words(reason)}, func(state *control.State, incident *adminv1.Incident) error {
		return c.commands(state, incident, reason)
	})
}

const resolve = "resolve"

func (c Command) commands(state *control.State, incident *adminv1.Incident, reason string) error {
	switch {
	case Captain(state, c.Grants, incident) == c.By.Name:
		return nil
	case !c.Grants.HasRight(c.By, policy.RightAdmin):
		return errors.New("only the captain can do that, or an admin with a reason")
	case strings.TrimSpace(reason) == "":
		return errors.New("you are not the captain, so give a reason, for the audit log")
	}
	return nil
}

// seat detaches every session that the old captain opened or let in.
func seat(state *control.State, incident *adminv1.Incident, captain string) {
	var detached []string
	for id, session := range state.Sessions {
		if session.GetOpenedBy() == incident.GetCaptain() || slices.Contains(incident.GetDetached(), id) {
			detached = append(detached, id)
		}
	}
	slices.Sort(detached)
	incident.Captain, incident.OfferedTo, incident.Attached, incident.Detached = captain, "", nil, detached
}

func (c Command) move(ctx context.Context, verb, id string, detail audit.Fields, change func(*control.State, *adminv1.Incident) error) (incident *adminv1.Incident, err error) {
	err = c.Store.Govern(ctx, func(state *control.State) (edit control.Edit, err error) {
		if incident, err = find(state.Incidents, id); err != nil {
			return edit, err
		}
		incident = proto.CloneOf(incident)
		if err := change(state, incident); err != nil {
			return edit, err
		}
		if verb == resolve {
			return control.Edit{Record: c.record(verb, incident, detail), Remove: []proto.Message{incident}}, nil
		}
		return control.Edit{Record: c.record(verb, incident, detail), Put: []proto.Message{incident}}, nil
	})
	return incident, err
}

func find(incidents []*adminv1.Incident, id string) (*adminv1.Incident, error) {
	switch at := slices.IndexFunc(incidents, func(incident *adminv1.Incident) bool { return id == "" || incident.GetName() == id }); {
	case id == "" && len(incidents) > 1:
		return nil, errors.New("several incidents are declared; name one")
	case at >= 0:
		return incidents[at], nil
	default:
		return nil, fmt.Errorf("%s is declared", strings.TrimSpace("no incident "+audit.Name(id)))
	}
}

func (c Command) record(verb string, incident *adminv1.Incident, detail audit.Fields) *audit.Record {
	maps.Copy(detail, audit.Fields{
		"incident": incident.GetName(), "zones": incident.GetZones(), "captain": incident.GetCaptain(), "offered_to": incident.GetOfferedTo(), "token": c.By.TokenID,
	})
	return audit.Event("incident."+verb, c.By.Name, detail)
}
