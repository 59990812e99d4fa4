package lease

import "sync"

// Tally counts the holds on each credential of one user of them. It counts by
// value, because two sources may give the same one.
type Tally struct {
	retire func(value string)

	mu     sync.Mutex
	counts map[string]*count
	closed bool
	ending sync.WaitGroup
}

type count struct {
	holds   int
	revokes []func()
	// retired is made when the last hold ends, and closed when retire has returned.
	retired chan struct{}
}

// NewTally takes what to call, if anything, when a value's last hold has ended.
func NewTally(retire func(value string)) *Tally {
	return &Tally{retire: retire, counts: map[string]*count{}}
}

// hold keeps a value from being retired. The revokes run after it has been.
func (t *Tally) hold(value string, revokes ...func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.counts[value]
	// A value that comes back must not meet the closing of its old connections.
	for ; c != nil && c.retired != nil; c = t.counts[value] {
		t.mu.Unlock()
		<-c.retired
		t.mu.Lock()
	}
	if c == nil {
		c = &count{}
		t.counts[value] = c
	}
	c.holds++
	c.revokes = append(c.revokes, revokes...)
}

func (t *Tally) release(value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.counts[value]
	if c.holds--; c.holds > 0 || t.closed {
		return
	}
	c.retired = make(chan struct{})
	t.ending.Go(func() {
		if t.retire != nil {
			t.retire(value)
		}
		t.mu.Lock()
		delete(t.counts, value)
		t.mu.Unlock()
		close(c.retired)
		for _, revoke := range c.revokes {
			revoke()
		}
	})
}

// Close disconnects, if given a way to, and then revokes all that is left.
// The keepers that use the tally must have been stopped.
func (t *Tally) Close(disconnect func() error) (err error) {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.ending.Wait()
	if disconnect != nil {
		err = disconnect()
	}
	t.mu.Lock()
	for _, c := range t.counts {
		for _, revoke := range c.revokes {
			t.ending.Go(revoke)
		}
	}
	t.mu.Unlock()
	t.ending.Wait()
	return err
}
