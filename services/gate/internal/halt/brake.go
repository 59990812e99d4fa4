// Package halt is how people stop the gate: emergency stops, which cover some
// calls until they are re-armed, and panic, which ends every replica.
//
// Both are stored under the lock that a dispatch takes, so in the log no
// dispatch follows one that covers it.
package halt

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// ErrPanicked is why a replica ends after a panic.
var ErrPanicked = errors.New("the gate has ended after a panic; it will boot with the write floor up")

// retryPause is the time between tries at storing a panic.
const retryPause = 100 * time.Millisecond

// Call is what a stop's scope is matched against.
type Call struct {
	Principal, Originator, Component string
	Effect                           tool.Effect
}

// CallBy returns a principal's call.
func CallBy(who identity.Principal, component string, effect tool.Effect) Call {
	return Call{who.Name, who.Originator(), component, effect}
}

// CallOf returns the call that an action would make.
func CallOf(action *gatev1.Action) Call {
	return Call{action.GetPrincipal(), action.GetOriginator(), action.GetComponent(), ledger.Effect(action)}
}

// Covers reports whether a scope takes in a call.
func Covers(scope *adminv1.StopScope, call Call) bool {
	return (!scope.GetWritesOnly() || call.Effect == tool.Mutate) &&
		(scope.GetPrincipal() == "" || scope.GetPrincipal() == call.Principal || scope.GetPrincipal() == call.Originator) &&
		(scope.GetComponent() == "" || scope.GetComponent() == call.Component)
}

// Brake applies stops and panics on one replica. It is safe for concurrent use.
type Brake struct {
	store *store.Store
	log   *slog.Logger
	// panicsAtBoot tells a new panic from those that the floor already allows for.
	panicsAtBoot int64
	// raised is a panic on this replica, whether or not it is stored yet.
	raised atomic.Pointer[adminv1.Panic]
	wake   chan struct{}

	mu       sync.Mutex
	inFlight map[*Call]context.CancelCauseFunc
}

// NewBrake needs the state from which the replica resolved its floor.
func NewBrake(s *store.Store, atBoot *control.State, log *slog.Logger) *Brake {
	return &Brake{store: s, log: log, panicsAtBoot: atBoot.Panic.GetCount(), wake: make(chan struct{}, 1), inFlight: map[*Call]context.CancelCauseFunc{}}
}

// Check refuses a call that a stop or a panic covers.
func (b *Brake) Check(state *control.State, call Call) error {
	if b.raised.Load() != nil || b.stored(state) {
		code := gatev1.Code_CODE_WRITE_FLOOR
		if call.Effect == tool.Read {
			code = gatev1.Code_CODE_STOPPED
		}
		return refusal.New(code, "a panic is ending this gate, which will come back for reads only")
	}
	for _, stop := range state.Stops {
		if Covers(stop.GetScope(), call) {
			return refusal.New(gatev1.Code_CODE_STOPPED, "%s tripped emergency stop %s%s; don't retry until a person has re-armed it",
				stop.GetTrippedBy(), stop.GetName(), saying(stop.GetReason()))
		}
	}
	return nil
}

func (b *Brake) stored(state *control.State) bool { return state.Panic.GetCount() != b.panicsAtBoot }

// Cancelling returns a context that ends, with the refusal as its cause, as
// soon as a stop or a panic covers the call.
func (b *Brake) Cancelling(ctx context.Context, call Call) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	b.mu.Lock()
	b.inFlight[&call] = cancel
	b.mu.Unlock()
	// Checking after joining leaves no moment in which a stop is missed.
	if err := b.Check(b.store.Control(), call); err != nil {
		cancel(err)
	}
	return ctx, func() {
		b.mu.Lock()
		delete(b.inFlight, &call)
		b.mu.Unlock()
		cancel(nil)
	}
}

// Watch cancels covered calls until ctx ends. It returns [ErrPanicked] once a
// panic is stored, and until then keeps trying to store one that was raised here.
func (b *Brake) Watch(ctx context.Context) error {
	for {
		changed := b.store.ControlChanged()
		state := b.store.Control()
		b.cancelCovered(state)
		var retry <-chan time.Time
		switch {
		case b.stored(state):
			return ErrPanicked
		case b.raised.Load() == nil:
		case b.storePanic(context.WithoutCancel(ctx)) == nil:
			return ErrPanicked
		case ctx.Err() != nil:
			return errors.New("the panic was never stored, so the next boot won't know of it; unset INTERLOCK_MODE, or panic again")
		default:
			retry = time.After(retryPause)
		}
		select {
		case <-changed:
		case <-b.wake:
		case <-retry:
		case <-ctx.Done():
			if b.raised.Load() == nil {
				return nil
			}
		}
	}
}

func (b *Brake) cancelCovered(state *control.State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for call, cancel := range b.inFlight {
		if err := b.Check(state, *call); err != nil {
			cancel(err)
		}
	}
}
