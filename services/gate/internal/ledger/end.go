package ledger

import (
	"context"
	"errors"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// End makes a waiting action one that will never run. The change still needs its record.
func End(action *gatev1.Action, code gatev1.Code, message string) store.Change {
	if code == gatev1.Code_CODE_APPROVAL_EXPIRED {
		Move(action, Expired)
	} else {
		Move(action, Refused)
	}
	action.Outcome, action.Code, action.Message = gatev1.Outcome_OUTCOME_REFUSED, code, message
	return store.Change{Action: action, Release: []string{WaitingKey(action)}}
}

// Amend commits what decide makes of an action's latest version. If someone
// else moves the action first, it asks again. A change with no action commits nothing.
func Amend(ctx context.Context, s *store.Store, id string, decide func(*gatev1.Action) (store.Change, error)) (*gatev1.Action, error) {
	for {
		action, err := s.Action(ctx, id)
		if err != nil {
			return nil, err
		}
		change, err := decide(action)
		if err == nil && change.Action != nil {
			err = s.Commit(change)
		}
		if !errors.Is(err, store.ErrConflict) {
			return action, err
		}
	}
}
