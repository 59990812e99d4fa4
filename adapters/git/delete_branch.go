package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

const maxLostCommitsShown = 1000

func deleteDigest(tip objects.ID) string { return tip.String() }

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
	lost, err := v.onlyOn(ctx, branch, tip.ID)
	if err != nil {
		return nil, err
	}
	preview := &kit.Preview{
		Summary:      "Delete branch " + branch,
		Targets:      []kit.Target{{Namespace: branch, Kind: "branch", Name: branch, ReadArgs: &gitv1.Log{Ref: branch}}},
		Digest:       deleteDigest(tip.ID),
		Before:       &gitv1.BranchState{Commit: tip.ID.String()},
		After:        &gitv1.BranchState{},
		Facts:        &gitv1.DeleteBranchFacts{ProtectedBranch: c.options.protectsBranch(branch, v.Default), UnmergedCommits: fact(len(lost))},
		Irreversible: len(lost) > 0,
		Undoable:     len(lost) == 0,
	}
	if len(lost) > 0 {
		preview.Summary += ", and " + count(len(lost), "commit", "commits") + " that no other branch has"
	}
	preview.Diff, err = v.describeLoss(branch, tip.ID, lost)
	return preview, err
}

func (v view) checkDeletable(branch string, tip objects.ID) error {
	switch {
	case tip.IsZero():
		return kit.Rejectedf("branch: there is no branch %q", branch)
	case branch == v.Default:
		return kit.Rejectedf("branch: %q is the default branch, which is never deleted", branch)
	case v.Default == "":
		return kit.Rejectedf("branch: none can be deleted while the default branch is unknown; an operator can set options.default_branch")
	}
	return v.CheckMovable(branch)
}

// onlyOn returns the commits in tip's history that no other branch has.
func (v view) onlyOn(ctx context.Context, branch string, tip objects.ID) ([]objects.ID, error) {
	others, err := v.tips(func(name string) bool { return name != branch })
	if err != nil {
		return nil, err
	}
	return v.Exclusive(ctx, tip, others)
}

// describeLoss is a diff that removes a line for the branch, and one for each lost commit.
func (v view) describeLoss(branch string, tip objects.ID, lost []objects.ID) (string, error) {
	lines := []string{fmt.Sprintf("branch %s at %s", branch, tip)}
	p := newPage(v.Call)
	for _, id := range lost[:min(len(lost), maxLostCommitsShown)] {
		commit, err := v.Commit(id)
		if err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprintf("commit %s %s", id, p.subject(commit)))
	}
	if more := len(lost) - maxLostCommitsShown; more > 0 {
		lines = append(lines, "and "+count(more, "more commit", "more commits"))
	}
	return fmt.Sprintf("--- refs/heads/%s\n+++ /dev/null\n@@ -1,%d +0,0 @@\n-%s\n", branch, len(lines), strings.Join(lines, "\n-")), nil
}

func (c *component) applyDelete(ctx context.Context, call kit.Call, args *gitv1.DeleteBranch, digest string) (any, error) {
	branch := args.GetBranch()
	if err := checkTarget(call, branch); err != nil {
		return nil, err
	}
	return c.apply(ctx, call, branch, func(v view) (repository.Update, error) {
		tip, err := v.Branch(branch)
		if err != nil {
			return repository.Update{}, err
		}
		if deleteDigest(tip) != digest {
			return repository.Update{}, kit.StateChangedf("branch %q has moved or gone since the preview", branch)
		}
		return repository.Update{Old: tip}, v.checkDeletable(branch, tip)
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
		// Git may prune a commit that no branch has, so then no undo is promised.
		if lost, err := v.onlyOn(ctx, branch, was); err == nil && len(lost) == 0 {
			observation.Undo = &gitv1.Commit{Branch: branch, Base: was.String(), Message: "Undo action " + call.ActionID}
			observation.UndoDigest = commitDigest(branch, false, nil)
		}
	}
	return observation, nil
}
