package git

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/glob"
)

// resolve is the only way from a caller's ref to a commit. It admits a branch
// in scope, or a tag or commit id in the history of one. A refusal depends on
// the ref's text alone, so it doesn't show what exists outside the scope.
func (v view) resolve(ctx context.Context, scope glob.Set, field, ref string) (objects.Commit, error) {
	if ref == "" {
		if !scope.Match(v.Default) {
			return objects.Commit{}, kit.OutOfScopef("%s: the default branch is outside your scope; name a branch that git_branches lists", field)
		}
		return v.defaultTip(field)
	}
	if err := checkRef(field, ref); err != nil {
		return objects.Commit{}, err
	}
	ids, err := v.candidates(ctx, scope, ref)
	switch {
	case err != nil:
		return objects.Commit{}, err
	case len(ids) == 1:
		return v.Commit(ids[0])
	case len(ids) > 1:
		return objects.Commit{}, kit.Rejectedf("%s: several commits start with %s; give more of the id", field, ref)
	case scope.Match(ref):
		return objects.Commit{}, kit.Rejectedf("%s: found no branch, tag or commit %q", field, ref)
	default:
		return objects.Commit{}, kit.OutOfScopef("%s: %q is neither a branch in your scope nor a tag or commit in the history of one", field, ref)
	}
}

func (v view) defaultTip(field string) (objects.Commit, error) {
	if v.Default == "" {
		return objects.Commit{}, kit.Rejectedf("%s: is needed, because the repository has no default branch", field)
	}
	tip, err := v.branchTip(v.Default)
	if err == nil && tip.ID.IsZero() {
		err = kit.Rejectedf("%s: the default branch %q has no commits yet", field, v.Default)
	}
	return tip, err
}

// branchTip returns the zero Commit where there is no such branch.
func (v view) branchTip(branch string) (objects.Commit, error) {
	id, err := v.Branch(branch)
	if err != nil {
		return objects.Commit{}, err
	}
	return v.Commit(id)
}

// candidates tries ref as a branch, a tag, then an id. A full id is only ever
// an id, so no branch can pose as a commit.
func (v view) candidates(ctx context.Context, scope glob.Set, ref string) ([]objects.ID, error) {
	if !isFullID(ref) {
		if scope.Match(ref) {
			if tip, err := v.Branch(ref); err != nil || !tip.IsZero() {
				return []objects.ID{tip}, err
			}
		}
		if tagged := v.Tag(ref); !tagged.IsZero() {
			if ids, err := v.inScope(ctx, scope, []objects.ID{tagged}); err != nil || len(ids) > 0 {
				return ids, err
			}
		}
	}
	ids, err := v.commitsWithID(ref)
	if err != nil {
		return nil, err
	}
	return v.inScope(ctx, scope, ids)
}

func (v view) commitsWithID(text string) ([]objects.ID, error) {
	if !isCommitID(text) {
		return nil, nil
	}
	return v.CommitsWithPrefix(strings.ToLower(text))
}

func (v view) inScope(ctx context.Context, scope glob.Set, ids []objects.ID) ([]objects.ID, error) {
	if scope.All() || len(ids) == 0 {
		return ids, nil
	}
	tips, err := v.tips(scope.Match)
	if err != nil {
		return nil, err
	}
	return v.Reachable(ctx, tips, ids)
}

func (v view) tips(match func(branch string) bool) ([]objects.ID, error) {
	branches, err := v.Branches(match)
	return slices.Collect(maps.Values(branches)), err
}

// checkTarget checks the branch that a change names, although the gate has too.
func checkTarget(call kit.Call, branch string) error {
	if err := checkBranch(branch); err != nil {
		return err
	}
	if !call.Scope.Match(branch) {
		return kit.OutOfScopef("branch: %q is outside your scope", branch)
	}
	return nil
}
