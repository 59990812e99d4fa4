package git

import (
	"context"
	"slices"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

// base is what an approval fixes about where a new branch starts. It is the
// zero value for a branch that exists.
type base struct {
	// follows names the default branch, where the start is its tip of the moment.
	follows string
	// pinned says that the start is commit, or no history if that is zero.
	pinned bool
	commit objects.ID
}

func pinnedTo(commit objects.ID) base { return base{pinned: true, commit: commit} }

// findBase returns where a new branch starts: the zero Commit in an empty repository.
func (v view) findBase(ctx context.Context, args *gitv1.Commit) (objects.Commit, base, error) {
	ref := args.GetBase()
	if ref != "" && ref != v.Default {
		scope := v.ReadScope
		if isFullID(ref) && v.defaultIsOpen() {
			// A branch from the default one has all of its history anyway, and
			// the undo of a merged branch's deletion starts there.
			scope = append(slices.Clip(scope), v.Default)
		}
		start, err := v.resolve(ctx, scope, "base", ref)
		return start, pinnedTo(start.ID), err
	}
	tip, err := v.defaultTip("base")
	if err != nil && len(args.GetFiles()) > 0 {
		if others, listErr := v.tips(func(string) bool { return true }); listErr == nil && (len(others) == 0 || args.GetBranch() == v.Default) {
			return objects.Commit{}, pinnedTo(objects.ID{}), nil
		}
	}
	if v.Default != "" && !v.defaultIsOpen() && !v.ReadScope.Match(v.Default) {
		return objects.Commit{}, base{}, kit.OutOfScopef("base: the branch that is checked out is outside your scope; name one that you may read, or an operator can set options.default_branch")
	}
	return tip, base{follows: v.Default}, err
}

// seenBase describes the start that a new branch was found to have. One that
// should have come from the default branch and didn't is named, so it differs
// from the preview.
func (v view) seenBase(ctx context.Context, branch string, start objects.ID, before *gitv1.CommitState) (base, error) {
	if hasPinnedBase(before) {
		return pinnedTo(start), nil
	}
	tips, err := v.tips(func(name string) bool { return name != branch && v.countsAsDefault(name) })
	if err != nil {
		return base{}, err
	}
	found, err := v.Reachable(ctx, tips, []objects.ID{start})
	if len(found) == 0 {
		return pinnedTo(start), err
	}
	return base{}, err
}
