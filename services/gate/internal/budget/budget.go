// Package budget bounds what a principal does in a sliding window, whatever
// sessions and replicas it spreads that over.
package budget

import (
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// ErrUnseen reports that the principal made another change after the rules looked back.
var ErrUnseen = refusal.New(gatev1.Code_CODE_RATE_LIMITED, "too many of your changes are being judged at once; try again in a moment")

// key stands for a target. The store keeps nothing more of it, so a purge leaves no name behind.
type key [8]byte

func keyOf(component string, target *adapterv1.Target) (k key) {
	_, _ = hex.Decode(k[:], []byte(ledger.Hash(component, target.GetNamespace(), target.GetKind(), target.GetName())[:2*len(k)])) // it is hex
	return k
}

func keysIn(targets []byte) iter.Seq[key] {
	return func(yield func(key) bool) {
		for chunk := range slices.Chunk(targets, len(key{})) {
			if !yield(key(chunk)) {
				return
			}
		}
	}
}

// Want is some changes that a principal has yet to make.
type Want struct {
	mutations int64
	targets   []byte
	cost      int64
}

// Wanting returns a number of changes, with the targets of a preview if there is one.
func Wanting(mutations int, component string, preview *adapterv1.Preview) Want {
	want := Want{mutations: int64(mutations), cost: Cost(preview, nil)}
	for _, target := range preview.GetTargets() {
		k := keyOf(component, target)
		want.targets = append(want.targets, k[:]...)
	}
	return want
}

// Cost returns what a change cost by its system's report or, with none, what its preview reserves.
func Cost(preview *adapterv1.Preview, applied *adapterv1.ApplyResponse) int64 {
	cost := preview.GetCost()
	if applied != nil && applied.Cost != nil && applied.GetCost() >= 0 {
		cost = applied.GetCost()
	}
	return min(max(cost, 0), policy.MostCost+1) // past any budget, and too small for a sum to overflow
}

// LimitsChanges reports whether [Fits] could refuse anything.
func LimitsChanges(b policy.Budget) bool {
	return b.Mutations != policy.Unlimited || b.Targets != policy.Unlimited || b.Cost != policy.Unlimited
}

// Charge returns what an action's dispatch spends, or nil if nothing counts that.
// Where rules looked back, seen holds the changes that they saw, and one more is [ErrUnseen].
func Charge(b policy.Budget, action *gatev1.Action, seen map[string]bool) *store.Charge {
	if !LimitsChanges(b) && !b.Watched {
		return nil
	}
	now, want := time.Now(), Wanting(1, action.GetComponent(), action.GetPreview())
	return &store.Charge{
		Spent: store.Spent{Time: now, ActionID: action.GetId(), Targets: want.targets, Cost: want.cost}, Since: now.Add(-b.Window),
		Fits: func(spent []store.Spent) error {
			if seen != nil && slices.ContainsFunc(spent, func(s store.Spent) bool { return s.ActionID != "" && !seen[s.ActionID] && now.Sub(s.Time) < b.Window }) {
				return ErrUnseen
			}
			return Fits(b, spent, want, now)
		},
	}
}

// Fits refuses what would pass a budget, and says when enough will have left the window.
func Fits(b policy.Budget, spent []store.Spent, want Want, now time.Time) error {
	mutations, cost, targets := want.mutations, want.cost, map[key]bool{}
	passed := func(keys []byte) string {
		if b.Targets != policy.Unlimited {
			for k := range keysIn(keys) {
				targets[k] = true
			}
		}
		switch {
		case mutations > b.Mutations:
			return fmt.Sprintf("%d mutations", b.Mutations)
		case int64(len(targets)) > b.Targets:
			return fmt.Sprintf("%d distinct targets", b.Targets)
		case want.cost > 0 && cost > b.Cost: // an overrun doesn't hold up what is free
			return fmt.Sprintf("%d in cost", b.Cost)
		}
		return ""
	}
	if limit := passed(want.targets); limit != "" {
		return refusal.New(gatev1.Code_CODE_BUDGET, "this alone is past your budget of %s in %s, so waiting won't help; do less, or ask an operator", limit, b.Window)
	}
	// Going back from the newest, the first that doesn't fit beside the change is the last that must leave.
	for _, each := range slices.Backward(spent) {
		leaves := each.Time.Add(b.Window).Sub(now)
		if each.ActionID == "" || leaves <= 0 {
			continue
		}
		mutations++
		cost += each.Cost
		if limit := passed(each.Targets); limit != "" {
			return tryAgain(gatev1.Code_CODE_BUDGET, leaves, "this would pass your budget of %s in %s", limit, b.Window)
		}
	}
	return nil
}

func tryAgain(code gatev1.Code, after time.Duration, format string, args ...any) error {
	refused := refusal.New(code, format, args...)
	refused.RetryAfter = after
	refused.Message += fmt.Sprintf("; try again in %s", (after + time.Second - 1).Truncate(time.Second))
	return refused
}
