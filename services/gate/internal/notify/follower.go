package notify

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	pollEvery = 250 * time.Millisecond
	// saveEvery spares the log's lock a write for each message. A crash repeats that much.
	saveEvery  = time.Second
	renewEvery = 5 * time.Second
	// leaseLife outlasts an attempt that begins just before a renewal is due.
	leaseLife = renewEvery + attemptTime + 5*time.Second
	// lastCall lets a gate that is ending tell why, as after a panic.
	lastCall = 2 * time.Second

	firstRetry, slowestRetry = time.Second, time.Minute
	mostToldStops            = 1000
)

// follower moves one receiver's cursor. Only its counters are shared.
type follower struct {
	to              *receiver
	store           *store.Store
	log             *slog.Logger
	holder, console string

	// cursor has no Holder while this replica stands by. stored is what the store has, as of storedAt.
	cursor, stored store.Cursor
	storedAt       time.Time
	// toldStops keeps an agent that trips one stop in a loop from flooding the receiver.
	toldStops map[string]bool

	delivered, failed, refused atomic.Int64
}

func (f *follower) run(ctx context.Context) {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastCall, cancel) })
	for ending, troubled := false, false; !ending; sleep(ctx, pollEvery) {
		ending = ctx.Err() != nil
		err := f.turn(work)
		if errors.Is(err, store.ErrNotHolder) {
			f.cursor, err = store.Cursor{}, nil
			sleep(ctx, saveEvery)
		}
		if err != nil && !troubled && work.Err() == nil {
			f.log.WarnContext(ctx, "notifications wait for the store", "error", err)
		}
		troubled = err != nil
	}
	f.release(context.WithoutCancel(ctx))
	f.to.transport.CloseIdleConnections()
}

// turn delivers what is due, if this replica has the lease or can take it.
func (f *follower) turn(ctx context.Context) error {
	if f.cursor.Holder == "" {
		if err := f.claim(ctx); err != nil {
			return err
		}
	}
	if time.Now().After(f.cursor.RetryAt) {
		if err := f.catchUp(ctx); err != nil {
			return err
		}
	}
	if !f.cursor.Oldest.Equal(f.stored.Oldest) || f.cursor.Failures != f.stored.Failures {
		return f.save(ctx)
	}
	return f.saveIfOlder(ctx, renewEvery)
}

func (f *follower) claim(ctx context.Context) error {
	now := time.Now()
	cursor, err := f.store.ClaimCursor(ctx, f.to.Name, f.holder, now.Add(leaseLife))
	if errors.Is(err, store.ErrNotFound) { // forgotten by a replica with other settings, while this one was cut off
		return errors.Join(errors.New("the receiver was forgotten, and starts anew"), f.store.AddReceiver(ctx, f.to.Name))
	} else if err == nil {
		f.cursor, f.stored, f.storedAt = cursor, cursor, now
	}
	return err
}

// catchUp returns at the head of the log, or at a record that has to be tried again.
func (f *follower) catchUp(ctx context.Context) error {
	for {
		records, reached, more, err := f.store.Following(ctx, f.cursor.Seq, f.to.kinds)
		if err != nil {
			return err
		}
		for _, record := range records {
			if done, err := f.deliver(ctx, record); !done {
				return err
			}
			f.cursor.Seq = record.GetSeq()
		}
		if f.cursor.Seq = reached; !more {
			f.cursor.Oldest, f.cursor.Failures = time.Time{}, 0
			return nil
		}
		if err := f.saveIfOlder(ctx, renewEvery); err != nil {
			return err
		}
	}
}

func (f *follower) deliver(ctx context.Context, record *audit.Record) (done bool, _ error) {
	e, err := describe(ctx, f.store, record, f.console, f.to.QuoteReasons)
	if err != nil {
		return false, err
	}
	if !f.to.events[e.Type] || e.Type == stopTripped && f.toldStops[e.Data.Stop] {
		return true, nil
	}
	f.cursor.Seq, f.cursor.Oldest = record.GetSeq()-1, e.Timestamp
	// This also finds out if the lease was lost during a pause.
	if err := f.saveIfOlder(ctx, saveEvery); err != nil {
		return false, err
	}
	switch failed := f.to.send(ctx, e); {
	case failed == nil:
		if f.delivered.Add(1); f.cursor.Failures > 0 {
			f.log.InfoContext(ctx, "a receiver takes notifications again", "failures", f.cursor.Failures)
		}
		f.cursor.Failures = 0
		f.noteTold(e)
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case failed.final:
		err := f.pass(ctx, e, failed)
		return err == nil, err
	default:
		f.postpone(ctx, e, failed)
		return false, nil
	}
}

func (f *follower) noteTold(e *event) {
	if len(f.toldStops) >= mostToldStops {
		clear(f.toldStops)
	}
	if e.Type == stopTripped {
		f.toldStops[e.Data.Stop] = true
	}
}

// pass gives up on one message, on the record, so that it doesn't hold up all after it.
func (f *follower) pass(ctx context.Context, e *event, failed *failure) error {
	before := f.cursor
	f.cursor.Seq, f.cursor.Failures = e.Data.Seq, 0
	record := audit.Event("notification.refusal", "system:gate", audit.Fields{"receiver": f.to.Name, "seq": e.Data.Seq, "type": e.Type, "answer": failed.why})
	if err := f.save(ctx, record); err != nil {
		f.cursor = before
		return err
	}
	f.refused.Add(1)
	f.log.ErrorContext(ctx, "a receiver refused a notification for good", "seq", e.Data.Seq, "type", e.Type, "answer", failed.why)
	return nil
}

func (f *follower) postpone(ctx context.Context, e *event, failed *failure) {
	f.failed.Add(1)
	f.cursor.Failures++
	wait := max(backOff(f.cursor.Failures), failed.retryAfter)
	f.cursor.RetryAt = time.Now().Add(wait)
	f.log.WarnContext(ctx, "a receiver lags", "error", failed.why, "seq", e.Data.Seq, "lag", time.Since(e.Timestamp).Round(time.Second), "retry_in", wait.Round(time.Second))
}

func backOff(failures int64) time.Duration {
	wait := min(firstRetry<<min(failures-1, 10), slowestRetry)
	return wait - rand.N(wait/4) //nolint:gosec // jitter
}

func (f *follower) saveIfOlder(ctx context.Context, age time.Duration) error {
	if time.Since(f.storedAt) < age {
		return nil
	}
	return f.save(ctx)
}

// save also renews the lease.
func (f *follower) save(ctx context.Context, records ...*audit.Record) error {
	now := time.Now()
	f.cursor.HeldUntil = now.Add(leaseLife)
	err := f.store.SaveCursor(ctx, f.holder, f.cursor, records...)
	if err == nil {
		f.stored, f.storedAt = f.cursor, now
	}
	return err
}

// release lets another replica go on at once.
func (f *follower) release(ctx context.Context) {
	if f.cursor.Holder == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	f.cursor.Holder, f.cursor.HeldUntil = "", time.Now()
	_ = f.store.SaveCursor(ctx, f.holder, f.cursor) // failing that, the lease runs out
}
