package git

import (
	"context"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

func (c *component) previewDelete(ctx context.Context, call kit.Call, args *gitv1.DeleteBranch) (*kit.Preview, error) {
	branch := args.GetBranch()
	if err := checkTarget(call, branch); err != nil {
		return nil, err
	}
	v, tip, err := c.observeBranch(ctx, call, branch)
	if err == nil {
		err = v.checkDeletable(branch, tip.ID)
	}
	if err != nil {
		return nil, err
	}
	lost, err := v.lossOf(ctx, branch, tip.ID)
	if err != nil {
		return nil, err
	}
	preview := &kit.Preview{
		Summary:      "Delete branch " + branch,
		Targets:      []kit.Target{{Namespace: branch, Kind: "branch", Name: branch, ReadArgs: &gitv1.Log{Ref: branch}}},
		Digest:       lost.digest(),
		Before:       &gitv1.BranchState{Commit: tip.ID.String()},
		After:        &gitv1.BranchState{},
		Facts:        &gitv1.DeleteBranchFacts{ProtectedBranch: c.options.protectsBranch(v, branch), UnmergedCommits: fact(len(lost.commits))},
		Irreversible: len(lost.commits) > 0,
		Undoable:     v.canRecreate(lost),
	}
	if len(lost.commits) > 0 {
		preview.Summary += ", and " + kit.Count(len(lost.commits), "commit", "commits") + " that no other branch has"
	}
	preview.Diff, err = v.describeLoss(lost)
	return preview, err
}

func (v view) checkDeletable(branch string, tip objects.ID) error {
	if tip.IsZero() {
		return kit.Rejectedf("branch: there is no branch %q", branch)
	}
	if err := v.checkNotDefault(branch); err != nil {
		return err
	}
	return v.CheckMovable(branch)
}

func (v view) checkNotDefault(branch string) error {
	switch {
	case v.countsAsDefault(branch):
		return kit.Rejectedf("branch: %q counts as the default branch, which is never deleted", branch)
	case v.Default == "":
		return kit.Rejectedf("branch: none can be deleted while the default branch is unknown; an operator can set options.default_branch")
	}
	return nil
}

// canRecreate is false where Git may prune a commit that no branch has, and
// for a name that git_commit wouldn't give a new branch.
func (v view) canRecreate(l loss) bool {
	return len(l.commits) == 0 && v.checkNewBranch(l.branch) == nil
}

func (c *component) applyDelete(ctx context.Context, call kit.Call, args *gitv1.DeleteBranch, digest string) (any, error) {
	branch := args.GetBranch()
	if err := checkTarget(call, branch); err != nil {
		return nil, err
	}
	return c.apply(ctx, call, c.turns.ofDeletions(), branch, func(v view) (repository.Update, error) {
		tip, err := v.Branch(branch)
		if err != nil {
			return repository.Update{}, err
		}
		// A branch that has gone is a changed state, not a mistake.
		if err := v.checkDeletable(branch, tip); err != nil && !tip.IsZero() {
			return repository.Update{}, err
		}
		lost, err := v.lossOf(ctx, branch, tip)
		if err != nil {
			return repository.Update{}, err
		}
		if tip.IsZero() || lost.digest() != digest {
			return repository.Update{}, lost.changed()
		}
		confirm := func() error { return v.confirmLoss(ctx, lost) }
		return repository.Update{Old: tip, Confirm: confirm}, nil
	})
}

func (c *component) observeDelete(ctx context.Context, call kit.Call, args *gitv1.DeleteBranch, trail kit.Trail) (*kit.Observation, error) {
	branch := args.GetBranch()
	v, tip, err := c.observeBranch(ctx, call, branch)
	if err != nil {
		return nil, err
	}
	observation := &kit.Observation{State: &gitv1.BranchState{Commit: idText(tip.ID)}}
	if was := commitIn(trail.Before); tip.ID.IsZero() && !was.IsZero() {
		if lost, err := v.lossOf(ctx, branch, was); err == nil && v.canRecreate(lost) {
			observation.Undo = &gitv1.Commit{Branch: branch, Base: was.String(), Message: "Undo action " + call.ActionID}
			observation.UndoDigest = commitDigest(branch, false, pinnedTo(was), nil)
		}
	}
	return observation, nil
}
