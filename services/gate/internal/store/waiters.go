package store

import (
	"context"
	"time"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

type waiter struct {
	id      string
	version uint32
	moved   chan struct{}
}

// AwaitMove reports whether an action moved past this version before ctx ended.
func (s *Store) AwaitMove(ctx context.Context, action *gatev1.Action) bool {
	w := &waiter{action.GetId(), action.GetVersion(), make(chan struct{})}
	s.waiters.Store(w, nil)
	defer s.waiters.Delete(w)
	select {
	case <-w.moved:
		return true
	case <-ctx.Done():
		return false
	}
}

// wakeWaiters asks about all awaited actions in one query, so a thousand
// waiting agents cost the database what one does.
func (s *Store) wakeWaiters(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		var waiters []*waiter
		var ids []string
		for key := range s.waiters.Range {
			waiters, ids = append(waiters, key.(*waiter)), append(ids, key.(*waiter).id)
		}
		if len(ids) == 0 {
			continue
		}
		versions := map[string]uint32{}
		query, args, each := lookUp(s.engine, versionsByID, ids, versions)
		asking, cancel := context.WithTimeout(ctx, readTimeout)
		_ = s.engine.query(asking, query, args, each) // an outage only makes them wait
		cancel()
		for _, w := range waiters {
			if versions[w.id] > w.version {
				s.waiters.Delete(w)
				close(w.moved)
			}
		}
	}
}
