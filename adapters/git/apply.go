package git

import (
	"context"
	"errors"
	"hash/crc32"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
)

// applied is Apply's result: where it left the branch.
type applied struct {
	Branch string `json:"branch"`
	Commit string `json:"commit,omitempty"`
}

// apply is the only code that changes a repository. plan must check the
// digest. It runs again, on a fresh view, only if the update certainly did
// nothing because another writer moved the branch first.
func (c *component) apply(ctx context.Context, call kit.Call, turn chan struct{}, branch string, plan func(view) (repository.Update, error)) (any, error) {
	if err := checkActionID(call.ActionID); err != nil {
		return nil, err
	}
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
	}
	var lostAt *objects.ID
	for ctx.Err() == nil {
		v, err := c.view(ctx, call)
		if err != nil {
			return nil, repository.NothingChanged(err)
		}
		update, err := plan(v)
		if err != nil {
			return nil, repository.NothingChanged(err)
		}
		if lostAt != nil && *lostAt == update.Old {
			// Nobody moved the branch after all, so another try would end the same way.
			return nil, kit.Unavailablef("the repository shows readers and writers different tips of branch %q", branch)
		}
		if update.Old != update.New {
			update.Branch, update.By, update.ActionID = branch, c.options.signature(), call.ActionID
			err = c.repository.Update(ctx, call.Credential, update)
		}
		if !errors.Is(err, repository.ErrMoved) {
			return applied{branch, idText(update.New)}, err
		}
		lostAt = &update.Old
	}
	return nil, kit.Unavailablef("branch %q wasn't changed in time: %v", branch, ctx.Err())
}

// turns queues this process's changes to a branch, so that they don't race
// each other and rebuild. A branch's own safety rests on the compare-and-swap.
type turns [64]chan struct{}

func newTurns() (t turns) {
	for i := range t {
		t[i] = make(chan struct{}, 1)
	}
	return t
}

// ofDeletions is one queue for all of them, since each depends on the other
// branches. Over HTTPS nothing else keeps two apart.
func (t *turns) ofDeletions() chan struct{} { return t.of("") }

func (t *turns) of(branch string) chan struct{} {
	return t[crc32.ChecksumIEEE([]byte(branch))%uint32(len(t))]
}
