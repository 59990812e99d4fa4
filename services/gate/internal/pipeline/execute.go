package pipeline

import (
	"context"
	"errors"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/budget"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	// answerMargin is left of a caller's deadline for IN_PROGRESS to reach it.
	answerMargin = 100 * time.Millisecond
	// storePause is the time between tries at the store.
	storePause = 200 * time.Millisecond
	// Looks at a system that converges grow further apart, from the first pause to the longest.
	firstPause, longestPause = 25 * time.Millisecond, 2 * time.Second
)

// execute applies a dispatched change and writes its receipt. That work is
// detached from the call: the caller may leave, but the action goes on.
func (k *Kernel) execute(ctx context.Context, p *proposal) error {
	// From here on, no answer may claim that nothing was changed.
	p.answer = answerFor(p.action)
	done := make(chan *gatev1.Action, 1)
	k.executing.Add(1)
	k.workers.Go(func() {
		defer k.executing.Done()
		ctx := context.WithoutCancel(ctx)
		done <- k.conclude(ctx, p.who.Name, p.action, p.permit.Apply(ctx))
	})
	patience := time.NewTimer(timeLeft(ctx, k.parts.Config.Limits.AnswerTime))
	defer patience.Stop()
	select {
	case completed := <-done:
		if completed != nil {
			p.answer = answerFor(completed)
		}
	case <-patience.C:
	case <-ctx.Done():
	}
	return nil
}

// timeLeft returns how long a caller can be kept waiting, up to limit.
func timeLeft(ctx context.Context, limit time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		return min(limit, max(left-answerMargin, left/2))
	}
	return limit
}

// conclude observes, and stores the receipt. It returns the completed action,
// or nil if the gate is closing first.
func (k *Kernel) conclude(ctx context.Context, by string, action *gatev1.Action, applied *adapterv1.ApplyResponse) *gatev1.Action {
	ledger.Move(action, ledger.Verifying)
	var seen observation
	if applied.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED && action.GetPreview().GetAfterJson() != "" {
		seen = k.observe(ctx, action, applied.GetResultJson())
	}
	writeReceipt(action, applied, seen)
	ledger.Move(action, ledger.Completed)
	refund := action.GetReceipt().GetEffect() == gatev1.Effect_EFFECT_FALSE
	if !refund {
		action.Receipt.Cost = budget.Cost(action.GetPreview(), applied)
	}
	reconcile := !refund && action.GetReceipt().GetCost() != action.GetPreview().GetCost()
	for k.abandoned.Err() == nil {
		switch err := k.parts.Store.Commit(store.Change{Action: action, Record: receiptRecord(by, action, applied), Refund: refund, Reconcile: reconcile}); {
		case err == nil:
			return action
		case errors.Is(err, store.ErrConflict): // the first receipt wins
			if first, err := k.parts.Store.Action(ctx, action.GetId()); err == nil {
				return first
			}
		}
		pause(k.abandoned, storePause)
	}
	return nil
}

// observe looks until the system has settled, within a bound.
func (k *Kernel) observe(ctx context.Context, action *gatev1.Action, resultJSON string) (seen observation) {
	for end, wait := time.Now().Add(k.parts.Config.Limits.VerifyTime), firstPause; ; wait = min(wait*5/4, longestPause) {
		seen.ObserveResponse, seen.err = k.parts.Accessor.Observe(ctx, action, resultJSON)
		if seen.err == nil && (seen.GetConverging() == "" || seen.GetGivenUp()) || time.Now().After(end) || !pause(k.abandoned, wait) {
			return seen
		}
	}
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
