package budget

import (
	"context"
	"sync"
	"time"

	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Turn makes a principal's changes on this replica look back one at a time. Side
// by side, all but one would be judged again for having missed the others.
func (m *Meter) Turn(principal string) (end func()) {
	turn := &m.account(principal).turn
	turn.Lock()
	return sync.OnceFunc(turn.Unlock)
}

// Activity returns what a principal did in its budget's window. Its targets cost
// a look-up for each change that was the first to touch one.
func (m *Meter) Activity(ctx context.Context, principal string, b policy.Budget, withTargets bool) (activity policy.Activity, _ error) {
	spent, err := m.store.Spending(ctx, principal, time.Now().Add(-b.Window))
	if err != nil {
		return activity, err
	}
	activity.BytesRead = m.account(principal).unstored.Load()
	activity.Actions = map[string]bool{}
	changes := map[key]int64{}
	var firsts []string
	for _, each := range spent {
		if activity.BytesRead += each.Bytes; each.ActionID == "" {
			continue
		}
		activity.Mutations++
		activity.Actions[each.ActionID] = true
		known := len(changes)
		for k := range keysIn(each.Targets) {
			changes[k]++
		}
		if withTargets && len(changes) > known {
			firsts = append(firsts, each.ActionID)
		}
	}
	if withTargets {
		activity.Targets = []policy.ChangedTarget{}
	}
	for _, id := range firsts {
		action, err := m.store.Action(ctx, id)
		if err != nil {
			return activity, err
		}
		whole := []byte(action.GetPreview().GetBeforeJson())
		for _, target := range action.GetPreview().GetTargets() {
			if k := keyOf(action.GetComponent(), target); changes[k] > 0 {
				changed := policy.ChangedTarget{
					Component: action.GetComponent(), Namespace: target.GetNamespace(), Kind: target.GetKind(), Name: target.GetName(),
					Changes: changes[k], FirstTool: action.GetTool(), FirstBefore: []byte(target.GetBeforeJson()), First: action,
				}
				if changed.Whole = target.GetBeforeJson() == ""; changed.Whole {
					changed.FirstBefore = whole
				}
				activity.Targets = append(activity.Targets, changed)
				delete(changes, k)
			}
		}
	}
	return activity, nil
}
