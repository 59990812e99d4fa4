package lease

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestASourceThatHangsDelaysNeitherRetirementNorCallsForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		retired, begun := make(chan time.Time, 1), time.Now()
		k := NewKeeper(func(ctx context.Context) (Grant, error) {
			if asked.Add(1) > 1 {
				<-ctx.Done()
			}
			return Grant{Value: "v", Life: 5 * time.Second}, ctx.Err()
		}, NewTally(func(string) { retired <- time.Now() }), func(error) {})
		defer k.Stop()
		k.Start()
		if after := (<-retired).Sub(begun); after != 4500*time.Millisecond {
			t.Errorf("retired after %s", after)
		}
		for _, want := range []time.Duration{patience, 0} {
			called := time.Now()
			if _, err := k.Acquire(t.Context()); err == nil || time.Since(called) != want {
				t.Errorf("got %v after %s, want an error after %s", err, time.Since(called), want)
			}
			time.Sleep(fetchTime)
		}
	})
}

func TestALeaseThatArrivesDuringShutdownIsRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tally, revoked := NewTally(nil), false
		k := NewKeeper(func(ctx context.Context) (Grant, error) {
			time.Sleep(time.Second)
			return Grant{Value: "v", Life: time.Hour, Revoke: func(context.Context) error { revoked = true; return nil }}, ctx.Err()
		}, tally, func(error) {})
		k.Start()
		k.Stop()
		if err := tally.Close(nil); err != nil || !revoked {
			t.Errorf("revoked %t, %v", revoked, err)
		}
	})
}

func TestALeaseEndsWithItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		keep := func(life time.Duration, parent *Lease) *Keeper {
			return NewKeeper(func(context.Context) (Grant, error) {
				if down.Load() {
					return Grant{}, errors.New("down")
				}
				return Grant{Value: "v", Life: life, Parent: parent}, nil
			}, NewTally(nil), func(error) {})
		}
		tokens := keep(time.Minute, nil)
		defer tokens.Stop()
		token, _ := tokens.Acquire(t.Context())
		k := keep(time.Hour, token)
		defer k.Stop()
		if _, err := k.Acquire(t.Context()); err != nil || time.Until(k.Status().Expires) != time.Minute {
			t.Errorf("got %v, %v", k.Status(), err)
		}
		down.Store(true)
		time.Sleep(time.Minute)
		if _, err := k.Acquire(t.Context()); err == nil {
			t.Error("the lease outlived its parent")
		}
	})
}

func TestAValueThatComesBackWaitsForItsRetirement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tally, begun := NewTally(func(string) { time.Sleep(time.Second) }), time.Now()
		tally.hold("v")
		tally.release("v")
		if tally.hold("v"); time.Since(begun) < time.Second {
			t.Error("it was handed out while its connections were being closed")
		}
	})
}

func TestALeaseIsReplacedAsSoonAsItsParentIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		revoke := func(context.Context) error { return nil }
		tokens := NewKeeper(func(context.Context) (Grant, error) {
			return Grant{Value: time.Now().String(), Life: time.Minute, Revoke: revoke}, nil
		}, NewTally(nil), func(error) {})
		defer tokens.Stop()
		k := NewKeeper(func(ctx context.Context) (Grant, error) {
			token, err := tokens.Acquire(ctx)
			renew := func(context.Context) (time.Duration, error) { return time.Hour, nil }
			return Grant{Value: token.Value(), Life: time.Hour, Parent: token, Renew: renew, Revoke: revoke}, err
		}, NewTally(nil), func(error) {})
		defer k.Stop()
		k.Start()
		time.Sleep(31 * time.Second)
		if age := time.Since(k.Status().Issued); age != time.Second {
			t.Errorf("the lease is %s old, a second after a new login", age)
		}
	})
}
