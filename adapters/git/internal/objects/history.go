package objects

import (
	"container/heap"
	"context"
	"errors"
	"slices"
)

// ErrStop ends a walk early, without an error.
var ErrStop = errors.New("stop walking")

// Walk visits commits once each, newest first as git log does. visit returns
// the parents to go on to.
func (s Store) Walk(ctx context.Context, tips []ID, visit func(Commit) ([]ID, error)) error {
	var queue commitQueue
	seen := map[ID]bool{{}: true}
	for next := tips; ctx.Err() == nil; {
		for _, id := range next {
			if seen[id] {
				continue
			}
			seen[id] = true
			commit, err := s.Commit(id)
			if err != nil {
				return err
			}
			heap.Push(&queue, &queuedCommit{commit, len(seen)})
		}
		if len(queue) == 0 {
			return nil
		}
		var err error
		if next, err = visit(heap.Pop(&queue).(*queuedCommit).Commit); err != nil {
			return unlessStop(err)
		}
	}
	return ctx.Err()
}

func unlessStop(err error) error {
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}

// Reachable returns those of candidates that are in the history of a tip.
func (s Store) Reachable(ctx context.Context, tips, candidates []ID) ([]ID, error) {
	var found []ID
	err := s.Walk(ctx, tips, func(c Commit) ([]ID, error) {
		if slices.Contains(candidates, c.ID) {
			found = append(found, c.ID)
		}
		if len(found) == len(candidates) {
			return nil, ErrStop
		}
		return c.Parents, nil
	})
	return found, err
}

// Exclusive returns the commits in the history of tip and of none of others.
// It never cuts the search short by date, because clocks can be wrong.
func (s Store) Exclusive(ctx context.Context, tip ID, others []ID) ([]ID, error) {
	shared := map[ID]bool{}
	err := s.Walk(ctx, others, func(c Commit) ([]ID, error) {
		if shared[c.ID] = true; c.ID == tip {
			return nil, ErrStop
		}
		return c.Parents, nil
	})
	if err != nil {
		return nil, err
	}
	var exclusive []ID
	err = s.Walk(ctx, []ID{tip}, func(c Commit) ([]ID, error) {
		if shared[c.ID] {
			return nil, nil
		}
		exclusive = append(exclusive, c.ID)
		return c.Parents, nil
	})
	return exclusive, err
}

// Log visits the commits that changed path, or all where it is empty. Like
// git log, it follows a merge only to a parent that already had the same path.
func (s Store) Log(ctx context.Context, tip ID, path string, visit func(Commit) error) error {
	return s.Walk(ctx, []ID{tip}, func(c Commit) ([]ID, error) {
		if path == "" {
			return c.Parents, visit(c)
		}
		parents := c.Parents
		if len(parents) == 0 {
			parents = []ID{{}}
		}
		for i, id := range parents {
			parent, err := s.Commit(id)
			if err != nil {
				return nil, err
			}
			if same, err := s.sameAt(c.Tree, parent.Tree, path); same || err != nil {
				return parents[i : i+1], err
			}
		}
		return c.Parents, visit(c)
	})
}

type queuedCommit struct {
	Commit
	order int
}

// commitQueue is a heap with the newest commit on top; of equals, the first queued.
type commitQueue []*queuedCommit

func (q commitQueue) Len() int      { return len(q) }
func (q commitQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *commitQueue) Push(c any)   { *q = append(*q, c.(*queuedCommit)) }

func (q commitQueue) Less(i, j int) bool {
	if q[i].committed != q[j].committed {
		return q[i].committed > q[j].committed
	}
	return q[i].order < q[j].order
}

func (q *commitQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
