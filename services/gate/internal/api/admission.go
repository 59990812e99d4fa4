package api

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Each kind of call has the limits to itself, so that neither a flood of
// proposals nor agents that wait keep a person from deciding.
const (
	proposing = iota
	waiting
	governing
	lanes
)

// A gate that is shedding, and in which a small request waits long for a CPU, has taken
// on too much. For a while it then admits fewer, or a stop would queue behind them all.
const (
	smallBytes     = 4 << 10
	congestion     = 10 * time.Millisecond
	congestedFor   = time.Second
	congestedCalls = 128
)

// mostStrangers bounds the requests that are read before anyone knows who sent them.
const mostStrangers = 16

type lane struct{ calls, bytes, sheddingUntil, congestedUntil atomic.Int64 }

// limit takes the time since the door opened.
func (l *lane) limit(most int, now time.Duration) int64 {
	if now < time.Duration(l.congestedUntil.Load()) {
		return int64(min(most, congestedCalls))
	}
	return int64(most)
}

// ticket is a call's place in its lane, which is nil for those that are never shed.
type ticket struct {
	who identity.Principal
	// pending is set, and who is not, while the sign-in is unfinished.
	pending *pending
	lane    *lane
	issued  time.Duration
	// claim reports that the place is still held, and leaves it to the caller to give up.
	claim func() bool
}

type ticketKey struct{}

var errShed = status.Error(codes.ResourceExhausted, "the gate is at its limit of calls in flight and did nothing; try again shortly")

// Admit sees only a call's headers, so that one which is turned away costs no
// goroutine and no memory. It doesn't wait. ctx must end when the call does.
func (d *Door) Admit(ctx context.Context, method string) (context.Context, error) {
	if _, guarded := d.rights[method]; !guarded {
		return ctx, nil
	}
	who, pending, err := d.authenticate(ctx, true)
	if err != nil {
		return nil, err
	}
	t := &ticket{who: who, pending: pending, lane: d.laneOf(who, method), issued: time.Since(d.opened)}
	most := d.parts.Config.Limits.CallsInFlight
	if pending != nil && !pending.verified {
		t.lane, most = &d.strangers, mostStrangers
	}
	if t.lane != nil {
		if t.lane.calls.Add(1) > t.lane.limit(most, t.issued) {
			t.lane.calls.Add(-1)
			t.lane.sheddingUntil.Store(int64(t.issued + congestedFor))
			d.parts.Metrics.Shed()
			return nil, errShed
		}
		t.claim = context.AfterFunc(ctx, func() { t.lane.calls.Add(-1) }) // for a request that never arrives whole
	}
	return context.WithValue(ctx, ticketKey{}, t), nil
}

// readmit finishes a pending sign-in, now that the call has a goroutine of its own.
func (d *Door) readmit(ctx context.Context, method string) (context.Context, error) {
	t := ctx.Value(ticketKey{}).(*ticket)
	if t.pending == nil {
		return ctx, nil
	}
	err := d.finish(ctx, t.pending)
	if t.claim() {
		t.lane.calls.Add(-1)
	}
	if err != nil {
		return ctx, err
	}
	admitted, err := d.Admit(ctx, method)
	if err != nil {
		return ctx, err
	}
	if admitted.Value(ticketKey{}).(*ticket).pending != nil {
		return ctx, status.Error(codes.Unavailable, "the sign-in changed while it was checked; try again")
	}
	return admitted, nil
}

// enter counts a request's bytes. One that is alone gets in whatever its size.
func (d *Door) enter(t *ticket, bytes int64) (leave func(), _ error) {
	if t.lane == nil {
		return func() {}, nil
	}
	if !t.claim() {
		return nil, status.Error(codes.Canceled, "the caller has left")
	}
	if now := time.Since(d.opened); now-t.issued > congestion && bytes < smallBytes && int64(now) < t.lane.sheddingUntil.Load() {
		t.lane.congestedUntil.Store(int64(now + congestedFor))
	}
	leave = func() {
		t.lane.calls.Add(-1)
		t.lane.bytes.Add(-bytes)
	}
	if total := t.lane.bytes.Add(bytes); total > bytes && total > d.parts.Config.Limits.BytesInFlight {
		leave()
		d.parts.Metrics.Shed()
		return nil, errShed
	}
	return leave, nil
}

func (d *Door) laneOf(who identity.Principal, method string) *lane {
	of := &d.inFlight[0]
	if who.Human() {
		of = &d.inFlight[1]
	}
	switch method {
	case gatev1.GateService_Propose_FullMethodName, gatev1.GateService_CallTool_FullMethodName, gatev1.GateService_Undo_FullMethodName:
		return &of[proposing]
	case gatev1.GateService_Resume_FullMethodName, gatev1.GateService_SubmitPlan_FullMethodName, gatev1.GateService_ResumePlan_FullMethodName:
		return &of[waiting]
	case adminv1.AdminService_Stop_FullMethodName, adminv1.AdminService_Panic_FullMethodName:
		if who.Human() {
			return nil
		}
	}
	return &of[governing]
}

// caller panics, and so refuses, on a call that wasn't admitted.
func caller(ctx context.Context) identity.Principal { return ctx.Value(ticketKey{}).(*ticket).who }
