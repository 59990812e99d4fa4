package halt

import (
	"context"
	"slices"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Void ends a waiting action that a stop or a panic covers.
func Void(action *gatev1.Action) store.Change {
	change := ledger.End(action, gatev1.Code_CODE_APPROVAL_VOID, "an emergency stop voided this request and its approvals; propose it anew once the stop is lifted")
	change.Record = ledger.Record("void", ledger.Settler, action, nil)
	return change
}

// VoidCovered voids every waiting action that a stop or a panic now covers.
func VoidCovered(ctx context.Context, s *store.Store) error {
	if state := s.Control(); len(state.Stops) == 0 && !state.Panic.GetLocked() {
		return nil
	}
	covered := func(action *gatev1.Action) bool {
		state := s.Control()
		covers := func(stop *adminv1.Stop) bool { return Covers(stop.GetScope(), CallOf(action)) }
		return ledger.Waiting(action) && (state.Panic.GetLocked() || slices.ContainsFunc(state.Stops, covers))
	}
	for action, err := range s.Actions(ctx, store.ActionFilter{Unfinished: true}) {
		if err == nil && covered(action) {
			_, err = ledger.Amend(ctx, s, action.GetId(), func(latest *gatev1.Action) (store.Change, error) {
				if !covered(latest) {
					return store.Change{}, nil
				}
				return Void(latest), nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
