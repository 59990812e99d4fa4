package lease

import (
	"context"
	"sync"
)

// Reader hands out a credential that is cheap to read, and has no end. It
// reads for each call, so that a change takes effect at once.
type Reader struct {
	read  func() (string, error)
	tally *Tally

	mu      sync.Mutex
	current *Lease
}

// NewReader reads nothing yet.
func NewReader(read func() (string, error), tally *Tally) *Reader {
	return &Reader{read: read, tally: tally}
}

// Acquire returns the credential, which the caller must release.
func (r *Reader) Acquire(context.Context) (*Lease, error) {
	value, err := r.read()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || value != r.current.Value() {
		r.current.Release()
		r.current = nil
	}
	if err != nil {
		return nil, err
	}
	if r.current == nil {
		r.tally.hold(value)
		r.current = &Lease{grant: Grant{Value: value}, tally: r.tally}
	}
	r.tally.hold(value)
	return r.current, nil
}
