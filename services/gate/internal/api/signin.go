package api

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// signInInterval is the least time between two records of failed sign-ins.
const signInInterval = time.Minute

// signInFailures records the first failure at once and counts the rest, so
// that a stranger can't fill the log.
type signInFailures struct {
	mu       sync.Mutex
	counting bool
	count    int
	lastPeer string
}

func (f *signInFailures) add(ctx context.Context, s *store.Store) {
	f.mu.Lock()
	f.count++
	if from, ok := peer.FromContext(ctx); ok {
		f.lastPeer = from.Addr.String()
	}
	first := !f.counting
	f.counting = true
	f.mu.Unlock()
	if first {
		f.flush(s)
	}
}

func (f *signInFailures) flush(s *store.Store) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counting = f.count > 0; !f.counting {
		return
	}
	record := audit.New("sign_in.failure", "", audit.Fields{"count": f.count, "last_peer": f.lastPeer})
	record.Outcome = "REFUSED"
	s.Append(record)
	f.count = 0
	time.AfterFunc(signInInterval, func() { f.flush(s) })
}

// Close records the failed sign-ins that were only counted so far.
func (d *Door) Close() { d.failures.flush(d.parts.Store) }
