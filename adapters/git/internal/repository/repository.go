// Package repository reads a repository's refs and moves its branches, on
// disk or over HTTPS. It never runs git, and reads no settings but the
// repository's own.
package repository

import (
	"context"
	"errors"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	originPrefix = "refs/remotes/origin/"
)

// Repository is safe for concurrent use. The names that it is given must be
// valid ref names.
type Repository interface {
	// Snapshot reads the repository afresh.
	Snapshot(ctx context.Context, token string) (*Snapshot, error)
	// Update stores objects, then moves a branch if it is still at Old. After
	// [ErrMoved] or a [kit.Failure] the branch certainly wasn't changed.
	Update(ctx context.Context, token string, update Update) error
	Close() error
}

// ErrMoved says that an update lost the race for its branch.
var ErrMoved = errors.New("the branch has moved")

// Update moves a branch. A zero Old creates it, and a zero New deletes it.
type Update struct {
	Branch   string
	Old, New objects.ID
	Objects  []objects.Object
	// By and ActionID go into the reflog, or the user agent.
	By       objects.Signature
	ActionID string
	// Confirm, if set, can call off a deletion on disk. It runs under the lock
	// that every deletion takes, Git's too. A server offers no such lock.
	Confirm func() error
}

// Snapshot is the repository as one call sees it.
type Snapshot struct {
	objects.Store
	refs
	// Default is the branch that HEAD names. It needn't exist, and is empty if unknown.
	Default string
	// FollowsCheckout says that Default is only what a work tree has checked out.
	FollowsCheckout bool
	// OriginHead is the default branch of the repository that one on disk was cloned from.
	OriginHead string
}

type refs interface {
	// lookup returns the zero ID where there is no such ref.
	lookup(ref string) (objects.ID, error)
	// Branches returns the tips of the branches whose names match.
	Branches(match func(name string) bool) (map[string]objects.ID, error)
	// CheckMovable fails for a branch that a work tree uses.
	CheckMovable(branch string) error
}

// Branch returns a branch's tip, or the zero ID.
func (s *Snapshot) Branch(name string) (objects.ID, error) { return s.lookup(branchPrefix + name) }

// Tag returns the commit that a tag leads to, or the zero ID.
func (s *Snapshot) Tag(name string) objects.ID {
	id, err := s.lookup(tagPrefix + name)
	if err != nil || id.IsZero() {
		return objects.ID{}
	}
	return s.Peel(id)
}

// NothingChanged is [kit.NothingChanged], and lets [ErrMoved] through.
func NothingChanged(err error) error {
	if errors.Is(err, ErrMoved) {
		return err
	}
	return kit.NothingChanged(err)
}

func unsupported(format string) error {
	return kit.Rejectedf("the repository uses %s, which this adapter doesn't support", format)
}
