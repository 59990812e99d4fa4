package git

import (
	"context"
	"encoding/json"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

// recentCommits is how far back Observe looks for an action's commit.
const recentCommits = 2000

// observeCommit takes nothing on Apply's word. It finds the action's commit by
// its trailer and reports all that the commit really changed, so a commit that
// does less, more or something else differs from the preview, and a later
// commit by someone else makes no difference.
func (c *component) observeCommit(ctx context.Context, call kit.Call, args *gitv1.Commit, trail kit.Trail) (*kit.Observation, error) {
	v, tip, err := c.observeBranch(ctx, call, args.GetBranch())
	if err != nil {
		return nil, err
	}
	own, parent, err := v.findAction(ctx, tip.ID)
	if err != nil {
		return nil, err
	}
	if own.ID.IsZero() {
		own, parent = tip, tip
	}
	files, err := v.namedFiles(own.Tree, args.GetFiles())
	if err != nil {
		return nil, err
	}
	changed, err := v.changes(ctx, parent.Tree, own.Tree, "")
	if err != nil {
		return nil, err
	}
	sortByPath(changed)
	observation := &kit.Observation{State: commitState(!tip.ID.IsZero(), files, changed)}
	if len(changed) > 0 {
		v.offerRestore(observation, args.GetBranch(), parent.ID, changed)
	} else if !tip.ID.IsZero() && args.GetBranch() != v.Default {
		offerDeletion(observation, args.GetBranch(), tip.ID, trail)
	}
	return observation, nil
}

func (c *component) observeBranch(ctx context.Context, call kit.Call, branch string) (v view, tip objects.Commit, err error) {
	if err := checkBranch(branch); err != nil {
		return v, tip, err
	}
	if v, err = c.view(ctx, call); err == nil {
		tip, err = v.branchTip(branch)
	}
	return v, tip, err
}

// findAction returns the action's commit and the one that it was made on, or
// zero Commits. Several in a row with the action's trailer count as one.
func (v view) findAction(ctx context.Context, tip objects.ID) (own, parent objects.Commit, err error) {
	looked := 0
	err = v.Walk(ctx, []objects.ID{tip}, func(commit objects.Commit) ([]objects.ID, error) {
		if madeBy(commit, v.ActionID) {
			own = commit
		}
		if looked++; looked == recentCommits || !own.ID.IsZero() {
			return nil, objects.ErrStop
		}
		return commit.Parents, nil
	})
	for parent = own; err == nil && madeBy(parent, v.ActionID); {
		parent, err = v.Commit(parent.FirstParent())
	}
	return own, parent, err
}

// offerRestore names the old files by commit, not by content, so binary files,
// modes and secrets come back as they were.
func (v view) offerRestore(observation *kit.Observation, branch string, parent objects.ID, changed []objects.Change) {
	undo := &gitv1.Commit{Branch: branch, Message: "Undo action " + v.ActionID}
	var left []namedFile
	for _, change := range changed {
		file := &gitv1.FileChange{Path: change.Path, Delete: !change.Old.Exists()}
		if change.Old.Exists() {
			file.RestoreFrom = parent.String()
		}
		undo.Files, left = append(undo.Files, file), append(left, namedFile{change.Path, change.New})
	}
	observation.Undo, observation.UndoDigest = undo, commitDigest(branch, true, left)
}

// offerDeletion undoes the creation of a branch. It binds to where Apply left
// the branch if that is known, so it can't take a later commit with it.
func offerDeletion(observation *kit.Observation, branch string, tip objects.ID, trail kit.Trail) {
	var before struct {
		BranchExists bool `json:"branch_exists"`
	}
	if json.Unmarshal(trail.Before, &before) != nil || before.BranchExists {
		return
	}
	if left := commitIn(trail.Result); !left.IsZero() {
		tip = left
	}
	observation.Undo, observation.UndoDigest = &gitv1.DeleteBranch{Branch: branch}, deleteDigest(tip)
}

// commitIn returns the "commit" of a result or a state, or the zero ID.
func commitIn(text json.RawMessage) objects.ID {
	var fields applied
	_ = json.Unmarshal(text, &fields) // a lost result is empty
	if id, ok := objects.ParseID(fields.Commit); ok {
		return id
	}
	return objects.ID{}
}
