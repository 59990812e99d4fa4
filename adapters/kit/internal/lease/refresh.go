package lease

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	leastPause = 100 * time.Millisecond
	mostPause  = 5 * time.Second
	fetchTime  = 10 * time.Second
	revokeTime = 5 * time.Second
)

var errStillborn = errors.New("had expired by the time it arrived")

// keep runs until the keeper is stopped.
func (k *Keeper) keep() {
	for pause := leastPause; ; {
		err := k.refresh()
		current := k.settle(err)
		wait := pause
		var dropped, orphaned <-chan struct{}
		if err == nil && current != nil {
			wait, pause, dropped, orphaned = current.untilDue(), leastPause, current.dropped, current.orphaned()
		} else {
			pause = min(2*pause, mostPause)
		}
		select {
		case <-k.stopped:
			return
		case <-time.After(wait):
		case <-dropped:
		case <-orphaned:
		}
	}
}

// settle tells waiting calls how a try went.
func (k *Keeper) settle(problem error) *Lease {
	k.mu.Lock()
	current, before := k.current, k.problem
	k.problem = problem
	close(k.tried)
	k.tried = make(chan struct{})
	k.mu.Unlock()
	if fmt.Sprint(before) != fmt.Sprint(problem) {
		k.report(problem)
	}
	return current
}

// refresh renews the lease or, failing that, replaces it.
func (k *Keeper) refresh() error {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTime)
	defer cancel()
	k.mu.Lock()
	old := k.current
	k.mu.Unlock()
	if old != nil && old.renew(ctx) {
		return nil
	}
	asked := time.Now()
	grant, err := k.source(ctx)
	if errors.Is(err, ErrWithdrawn) && old != nil && old.grant.Revoke == nil {
		k.Discard(old)
	}
	if err != nil {
		return err
	}
	return k.install(grant, asked)
}

func (k *Keeper) install(grant Grant, asked time.Time) error {
	next := &Lease{grant: grant, tally: k.tally, issued: asked, dropped: make(chan struct{})}
	next.endAt(asked.Add(grant.Life))
	if grant.Revoke == nil {
		k.tally.hold(grant.Value)
	} else {
		k.tally.hold(grant.Value, func() { k.revoke(grant) })
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case next.usableFor() <= 0:
		next.Release()
		return errStillborn
	case grant.Revoke == nil && grant.Value == k.current.Value():
		// The same stored secret again: it keeps its age, and its children.
		k.current.endAt(next.expires())
		next.Release()
	default:
		k.replace(next)
	}
	return nil
}

func (k *Keeper) revoke(grant Grant) {
	defer grant.Parent.Release()
	ctx, cancel := context.WithTimeout(context.Background(), revokeTime)
	defer cancel()
	if err := grant.Revoke(ctx); err != nil {
		k.report(fmt.Errorf("was not revoked, and is left to expire: %w", err))
	}
}
