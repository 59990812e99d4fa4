package lease

import (
	"context"
	"errors"
	"sync"
	"time"
)

// patience is how long a call waits for a source that has not yet failed.
const patience = 3 * time.Second

var (
	errSlow    = errors.New("has not been issued in time")
	errStopped = errors.New("is no longer kept: the adapter is ending")
)

// Keeper keeps a good lease from a source, so that no call has to ask for one.
// It asks for nothing until it is started or first used.
type Keeper struct {
	source Source
	tally  *Tally
	// report hears of each change in what is wrong, and nil once nothing is.
	report func(error)

	start   sync.Once
	stop    func()
	stopped chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	current *Lease
	expiry  *time.Timer
	problem error
	// tried is closed, and replaced, after each try at the source.
	tried chan struct{}
}

// NewKeeper counts the holds on its leases in tally.
func NewKeeper(source Source, tally *Tally, report func(error)) *Keeper {
	k := &Keeper{source: source, tally: tally, report: report, stopped: make(chan struct{}), tried: make(chan struct{})}
	k.stop = sync.OnceFunc(func() { close(k.stopped) })
	return k
}

// Start begins to fetch, and doesn't wait.
func (k *Keeper) Start() { k.start.Do(func() { k.running.Go(k.keep) }) }

// Stop lets a request in flight finish, since its answer may be a lease to revoke.
func (k *Keeper) Stop() {
	k.start.Do(func() {})
	k.stop()
	k.running.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.problem = errStopped; k.current != nil {
		k.expiry.Stop()
		k.current = nil // its hold stays, for the tally to end after it has disconnected
	}
}

// Acquire returns the lease, which the caller must release.
func (k *Keeper) Acquire(ctx context.Context) (*Lease, error) {
	held, tried, err := k.take()
	if held != nil || err != nil {
		return held, err
	}
	k.Start()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for held == nil && err == nil {
		select {
		case <-tried:
			held, tried, err = k.take()
		case <-ctx.Done():
			err = errSlow
		}
	}
	return held, err
}

func (k *Keeper) take() (*Lease, <-chan struct{}, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current == nil || k.current.usableFor() <= 0 {
		return nil, k.tried, k.problem
	}
	k.tally.hold(k.current.Value())
	return k.current, nil, nil
}

// Discard gives up a lease that has turned out to be dead, and those that die with it.
func (k *Keeper) Discard(dead *Lease) {
	dead.endAt(time.Now())
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current == dead {
		k.replace(nil)
	}
}

// Status is what may be told of a keeper. The times are zero while it has no lease.
type Status struct {
	Issued, Expires time.Time
	Problem         error
}

// Status doesn't ask the source.
func (k *Keeper) Status() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current == nil {
		return Status{Problem: k.problem}
	}
	return Status{k.current.issued, k.current.expires(), k.problem}
}

// replace needs the lock.
func (k *Keeper) replace(next *Lease) {
	if old := k.current; old != nil {
		k.expiry.Stop()
		close(old.dropped)
		old.Release()
	}
	if k.current = next; next != nil {
		// A timer of its own retires it on time, even while the source hangs.
		k.expiry = time.AfterFunc(next.usableFor(), func() { k.expire(next) })
	}
}

func (k *Keeper) expire(l *Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current != l {
		return
	}
	if left := l.usableFor(); left > 0 {
		k.expiry.Reset(left)
	} else {
		k.replace(nil)
	}
}
