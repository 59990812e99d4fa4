package git

import (
	"context"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"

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
	branch, before := args.GetBranch(), new(gitv1.CommitState)
	if err := protojson.Unmarshal(trail.Before, before); err != nil {
		return nil, fmt.Errorf("the state before the change can't be read: %w", err)
	}
	v, tip, err := c.observeBranch(ctx, call, branch)
	if err != nil {
		return nil, err
	}
	own, parent, err := v.findAction(ctx, tip.ID)
	if err == nil && own.ID.IsZero() {
		own, err = v.leftAt(ctx, tip, trail)
		parent = own
	}
	if err != nil {
		return nil, err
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
	var from base
	created := !before.GetBranchExists() && !tip.ID.IsZero()
	if created {
		if from, err = v.seenBase(ctx, branch, parent.ID, before); err != nil {
			return nil, err
		}
	}
	observation := &kit.Observation{State: commitState(!tip.ID.IsZero(), from, files, changed)}
	if len(changed) > 0 {
		v.offerRestore(observation, branch, parent.ID, changed)
	} else if created {
		v.offerDeletion(ctx, observation, branch, own.ID)
	}
	return observation, nil
}

// leftAt returns where an action that made no commit left the branch: where
// Apply says, if the branch's history bears that out, and otherwise the tip.
func (v view) leftAt(ctx context.Context, tip objects.Commit, trail kit.Trail) (objects.Commit, error) {
	said := commitIn(trail.Result)
	if said.IsZero() {
		return tip, nil
	}
	found, err := v.Reachable(ctx, []objects.ID{tip.ID}, []objects.ID{said})
	if len(found) == 0 {
		return tip, err
	}
	return v.Commit(said)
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
	observation.Undo, observation.UndoDigest = undo, commitDigest(branch, true, base{}, left)
}

// offerDeletion undoes the creation of a branch. It binds to where the action
// left the branch, so it can't take a later commit with it.
func (v view) offerDeletion(ctx context.Context, observation *kit.Observation, branch string, left objects.ID) {
	if lost, err := v.lossOf(ctx, branch, left); err == nil && v.checkNotDefault(branch) == nil {
		observation.Undo, observation.UndoDigest = &gitv1.DeleteBranch{Branch: branch}, lost.digest()
	}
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
