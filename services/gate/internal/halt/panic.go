package halt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Panic makes this replica refuse everything, for good, and stores the marker
// that ends the others. If that fails, [Brake.Watch] keeps trying.
func (b *Brake) Panic(ctx context.Context, by, reason string) error {
	b.raised.CompareAndSwap(nil, &adminv1.Panic{Locked: true, RaisedBy: by, Reason: audit.Words(reason), Time: timestamppb.Now()})
	b.log.ErrorContext(ctx, "panic: this gate refuses everything from now on", "by", by)
	select {
	case b.wake <- struct{}{}:
	default:
	}
	if err := b.storePanic(context.WithoutCancel(ctx)); err != nil {
		b.log.ErrorContext(ctx, "the panic is not stored yet, so other replicas don't know of it; trying on", "error", err)
		return fmt.Errorf("this replica now refuses everything, but the others don't know yet: it can't store the panic, and keeps trying (%s)", store.ErrUnavailable.Error())
	}
	return nil
}

func (b *Brake) storePanic(ctx context.Context) error {
	return b.store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		if b.stored(state) && state.Panic.GetLocked() {
			return control.Edit{}, nil
		}
		marker := proto.CloneOf(b.raised.Load())
		marker.Count = state.Panic.GetCount() + 1
		return control.Edit{Record: audit.Event("panic", marker.GetRaisedBy(), audit.Fields{"reason": marker.GetReason()}), Put: []proto.Message{marker}}, nil
	})
}

// Unlock lets the next boot lower the floor, and changes no running process.
// Only the command line calls it, on a store that it has opened itself.
func Unlock(ctx context.Context, s *store.Store, by, reason string) (*adminv1.Panic, error) {
	marker := proto.CloneOf(s.Control().Panic)
	switch {
	case strings.TrimSpace(reason) == "":
		return nil, errNoReason
	case !marker.GetLocked():
		return nil, errors.New("no panic is stored, so there is nothing to unlock")
	}
	if err := VoidCovered(ctx, s); err != nil {
		return nil, err
	}
	marker.Locked = false
	return marker, s.Govern(ctx, func(state *control.State) (control.Edit, error) {
		if state.Panic.GetCount() != marker.GetCount() {
			return control.Edit{}, errors.New("there was another panic just now; look into that one first")
		}
		return control.Edit{Record: audit.Event("unlock", by, audit.Fields{"reason": audit.Words(reason)}), Put: []proto.Message{marker}}, nil
	})
}
