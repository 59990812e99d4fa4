package halt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Stopping needs no reason, since it may be urgent. Letting work go on does.
var errNoReason = errors.New("give a reason, for the audit log")

// Trip adds a stop. It never replaces one, so a re-arm lifts only what it names.
func Trip(ctx context.Context, s *store.Store, who identity.Principal, scope *adminv1.StopScope, reason string) (*adminv1.Stop, error) {
	const idLetters = 8
	scope = &adminv1.StopScope{WritesOnly: scope.GetWritesOnly(), Principal: scope.GetPrincipal(), Component: scope.GetComponent()}
	stop := &adminv1.Stop{Name: strings.ToLower(rand.Text()[:idLetters]), Scope: scope, TrippedBy: who.Name, Reason: audit.Words(reason), Time: timestamppb.Now()}
	// Whoever asked wants the stop even if they can't wait for the answer.
	err := s.Govern(context.WithoutCancel(ctx), func(state *control.State) (edit control.Edit, _ error) {
		// A misspelt name would stop nothing, while someone thinks that it did.
		if name := scope.GetPrincipal(); name != "" && state.Principals[name] == nil {
			return edit, fmt.Errorf("nothing was stopped: there is no principal %s", audit.Name(name))
		}
		if name := scope.GetComponent(); name != "" && state.Components[name] == nil {
			return edit, fmt.Errorf("nothing was stopped: there is no component %s", audit.Name(name))
		}
		for _, earlier := range state.Stops {
			if earlier.GetTrippedBy() == who.Name && proto.Equal(earlier.GetScope(), scope) {
				stop = earlier // so that a loop can't pile them up
				return control.Edit{Record: record("stop", who, earlier, reason)}, nil
			}
		}
		return control.Edit{Record: record("stop", who, stop, reason), Put: []proto.Message{stop}}, nil
	})
	return stop, err
}

// Rearm lifts the stop with this id or, with no id, the only one.
func Rearm(ctx context.Context, s *store.Store, by, id, reason string) (*adminv1.Stop, error) {
	if strings.TrimSpace(reason) == "" {
		return nil, errNoReason
	}
	if err := s.Refresh(ctx); err != nil {
		return nil, err
	}
	stop, err := find(s.Control().Stops, id)
	if err != nil {
		return nil, err
	}
	// While the stop stands nothing that it covers can begin to wait, so this misses none.
	if err := VoidCovered(ctx, s); err != nil {
		return nil, err
	}
	return stop, s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		_, err := find(state.Stops, stop.GetName())
		return control.Edit{Record: record("rearm", identity.Principal{Name: by}, stop, reason), Remove: []proto.Message{stop}}, err
	})
}

func find(stops []*adminv1.Stop, id string) (*adminv1.Stop, error) {
	var ids []string
	for _, stop := range stops {
		ids = append(ids, stop.GetName())
	}
	switch at := slices.Index(ids, id); {
	case at >= 0:
		return stops[at], nil
	case len(stops) == 0:
		return nil, errors.New("no stop is in force")
	case id == "" && len(stops) == 1:
		return stops[0], nil
	default:
		return nil, fmt.Errorf("name one of the stops in force: %s", strings.Join(ids, ", "))
	}
}

func record(kind string, who identity.Principal, stop *adminv1.Stop, reason string) *audit.Record {
	r := audit.Event(kind, who.Name, audit.Fields{"stop": stop.GetName(), "scope": stop.GetScope(), "reason": audit.Words(reason)})
	r.Originator, r.Component = who.Originator(), stop.GetScope().GetComponent()
	return r
}

func saying(reason string) string {
	if reason == "" {
		return ""
	}
	return fmt.Sprintf(", saying %q", reason)
}
