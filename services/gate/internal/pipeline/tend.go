package pipeline

import (
	"cmp"
	"context"
	"time"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/approval"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	sweepInterval = 2 * time.Second
	// clockSlack is waited past a deadline, for an adapter whose clock is behind.
	clockSlack = time.Second
)

// Sweep looks after the actions that no caller does, until ctx ends. Every
// replica sweeps; the ledger lets only one of them move each action.
func (k *Kernel) Sweep(ctx context.Context) {
	defer k.close()
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	// What fails here for the store's sake is met again in the next round.
	for voidedAt := int64(-1); ; {
		changed := k.parts.Store.ControlChanged()
		if version := k.parts.Store.Control().Version; version != voidedAt && halt.VoidCovered(ctx, k.parts.Store) == nil {
			voidedAt = version
		}
		for _, filter := range []store.ActionFilter{{DueBy: time.Now().Add(-clockSlack)}, {Unfinished: true, States: []gatev1.ActionState{ledger.Approved}}} {
			for action, err := range k.parts.Store.Actions(ctx, filter) {
				if err == nil {
					k.Tend(ctx, action)
				}
			}
		}
		k.meter.Flush(ctx)
		k.suspicions.Flush(ctx)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-ticker.C:
		}
	}
}

// Tend does, in the background, whatever an action is due: a receipt that a dead
// replica owed, its expiry, the run that its proposer asked the gate for, or
// the rest of a plan.
func (k *Kernel) Tend(ctx context.Context, action *gatev1.Action) {
	ctx = context.WithoutCancel(ctx)
	var work func()
	id := action.GetId()
	switch overdue := ledger.Overdue(action); {
	case action.GetState() == ledger.Stepping || action.GetPlanId() != "" && action.GetState() == ledger.Approved && !overdue:
		id = cmp.Or(action.GetPlanId(), id)
		work = func() { k.drive(ctx, id) }
	case ledger.Running(action):
		if time.Since(action.GetDeadline().AsTime()) < clockSlack {
			return
		}
		work = func() {
			k.conclude(ctx, ledger.Settler, action, accessor.Unknown("the replica that sent it gave no receipt"))
		}
	case overdue:
		work = func() { _ = k.parts.Store.Commit(approval.Expire(action)) } // or someone else has moved it
	case action.GetState() == ledger.Approved && action.GetRunWhenApproved() && !k.parts.Floor.Up():
		work = func() { k.runApproved(ctx, action) }
	default:
		return
	}
	if _, busy := k.tending.LoadOrStore(id, nil); !busy {
		k.executing.Go(func() {
			defer k.tending.Delete(id)
			work()
		})
	}
}

// runApproved acts for the proposer only while the token that it proposed with is live.
func (k *Kernel) runApproved(ctx context.Context, action *gatev1.Action) {
	if who, live := identity.Current(k.parts.Store.Control(), action.GetPrincipal(), action.GetTokenId()); live {
		k.observed(ctx, gatev1.GateService_Resume_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
			about := follow(ctx, action)
			about.unseen = true
			return k.advance(ctx, who, action, nil), about
		})
	}
}
