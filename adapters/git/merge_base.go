package git

import (
	"context"
	"maps"
	"slices"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

// mergeBase returns the commit against which a forge shows head's changes,
// and how many commits head has that base lacks.
func (v view) mergeBase(ctx context.Context, head, base objects.Commit) (_ objects.Commit, ahead int, _ error) {
	own, err := v.Exclusive(ctx, head.ID, []objects.ID{base.ID})
	if err != nil || len(own) == 0 {
		return head, 0, err
	}
	shared, err := v.parentsOf(own)
	if err != nil {
		return head, 0, err
	}
	for _, id := range own {
		delete(shared, id)
	}
	candidates := idsIn(shared)
	if len(candidates) > 1 {
		older, err := v.parentsOf(candidates)
		if err != nil {
			return head, 0, err
		}
		superseded, err := v.Reachable(ctx, idsIn(older), candidates)
		if err != nil {
			return head, 0, err
		}
		candidates = slices.DeleteFunc(candidates, func(id objects.ID) bool { return slices.Contains(superseded, id) })
	}
	switch len(candidates) {
	case 0:
		return head, 0, kit.Rejectedf("head: has no history in common with the base")
	case 1:
		start, err := v.Commit(candidates[0])
		return start, len(own), err
	}
	// A diff against one of them could leave out what the merge would change.
	return head, 0, kit.Rejectedf("head: has several merge bases with the base, so no one diff shows the merge; start a new branch from the base")
}

func (v view) parentsOf(ids []objects.ID) (map[objects.ID]bool, error) {
	parents := map[objects.ID]bool{}
	for _, id := range ids {
		commit, err := v.Commit(id)
		if err != nil {
			return nil, err
		}
		for _, parent := range commit.Parents {
			parents[parent] = true
		}
	}
	return parents, nil
}

func idsIn(set map[objects.ID]bool) []objects.ID { return slices.Collect(maps.Keys(set)) }
