package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

func (c *component) previewCommit(ctx context.Context, call kit.Call, args *gitv1.Commit) (*kit.Preview, error) {
	if err := checkCommit(call, args); err != nil {
		return nil, err
	}
	v, err := c.view(ctx, call)
	if err != nil {
		return nil, err
	}
	d, err := v.beginDraft(ctx, args)
	if err == nil {
		err = d.build(ctx)
	}
	if err != nil {
		return nil, err
	}
	facts, err := c.commitFacts(ctx, d)
	if err != nil {
		return nil, err
	}
	preview := &kit.Preview{
		Summary:  d.summary(),
		Targets:  commitTargets(args),
		Digest:   d.digest(),
		Before:   commitState(d.exists, d.base, d.before, nil),
		After:    commitState(true, d.base, d.after, d.changed),
		Facts:    facts,
		Undoable: len(d.changed) > 0 || (!d.exists && v.checkNotDefault(args.GetBranch()) == nil),
	}
	if facts.GetProtectedBranch() {
		preview.Classes = append(preview.Classes, toolsv1.ApprovalClass_APPROVAL_CLASS_PUBLISH)
	}
	if len(facts.GetProtectedPaths()) > 0 {
		preview.Classes = append(preview.Classes, toolsv1.ApprovalClass_APPROVAL_CLASS_CHANGE_ACCESS)
	}
	preview.Diff, err = d.diff(ctx, facts)
	return preview, err
}

func (d *draft) summary() string {
	branch, files := d.args.GetBranch(), kit.Count(len(d.changed), "file", "files")
	from := d.base.follows
	if d.base.pinned {
		from = fmt.Sprintf("%s (%.7s)", d.args.GetBase(), d.base.commit)
	}
	switch {
	case d.changesNothing():
		return "Change nothing on branch " + branch
	case d.exists:
		return fmt.Sprintf("Change %s on branch %s", files, branch)
	case d.start.ID.IsZero():
		return fmt.Sprintf("Create branch %s with %s and no history", branch, files)
	case len(d.changed) == 0:
		return fmt.Sprintf("Create branch %s from %s", branch, from)
	default:
		return fmt.Sprintf("Create branch %s from %s and change %s", branch, from, files)
	}
}

func commitTargets(args *gitv1.Commit) []kit.Target {
	branch := args.GetBranch()
	if len(args.GetFiles()) == 0 {
		// git_read_file needs some path; the state of a bare branch shows no file's content.
		return []kit.Target{{Namespace: branch, Kind: "branch", Name: branch, ReadArgs: &gitv1.ReadFile{Path: "README.md", Ref: branch}}}
	}
	var targets []kit.Target
	for _, file := range args.GetFiles() {
		targets = append(targets, kit.Target{Namespace: branch, Kind: "file", Name: file.GetPath(), ReadArgs: &gitv1.ReadFile{Path: file.GetPath(), Ref: branch}})
	}
	return targets
}

func (c *component) commitFacts(ctx context.Context, d *draft) (facts *gitv1.CommitFacts, err error) {
	facts = &gitv1.CommitFacts{NewBranch: !d.exists, ProtectedBranch: c.options.protectsBranch(d.view, d.args.GetBranch())}
	facts.FilesAdded, facts.FilesModified, facts.FilesDeleted = countFiles(d.changed)
	facts.ProtectedPaths, err = c.options.protectedIn(ctx, d.view, d.changed, d.newContent, d.start.Tree)
	return facts, err
}

func countFiles(changed []objects.Change) (added, modified, deleted uint32) {
	for _, change := range changed {
		switch {
		case !change.Old.Exists():
			added++
		case !change.New.Exists():
			deleted++
		default:
			modified++
		}
	}
	return added, modified, deleted
}

func (d *draft) diff(ctx context.Context, facts *gitv1.CommitFacts) (string, error) {
	all, err := d.patches(ctx, d.changed, d.newContent)
	if err != nil {
		return "", err
	}
	facts.LinesAdded, facts.LinesRemoved = all.added, all.removed
	for _, change := range all.cut {
		if _, written := d.blobs[change.New.ID]; written {
			return "", pastTheCut(change.Path)
		}
	}
	return all.text, d.checkDiff(all.text)
}

func fact(count int) uint32 { return uint32(count) } //nolint:gosec // lines of one file, or commits of one branch

func (c *component) applyCommit(ctx context.Context, call kit.Call, args *gitv1.Commit, digest string) (any, error) {
	if err := checkCommit(call, args); err != nil {
		return nil, err
	}
	return c.apply(ctx, call, c.turns.of(args.GetBranch()), args.GetBranch(), func(v view) (repository.Update, error) {
		d, err := v.beginDraft(ctx, args)
		if err != nil {
			return repository.Update{}, err
		}
		if d.digest() != digest {
			return repository.Update{}, kit.StateChangedf("branch %q, its base or a named file has changed since the preview", args.GetBranch())
		}
		if err := d.build(ctx); err != nil {
			return repository.Update{}, err
		}
		return d.update(c.options.signature()), nil
	})
}

func (d *draft) update(by objects.Signature) repository.Update {
	update := repository.Update{New: d.start.ID}
	if d.exists {
		update.Old = d.start.ID
	}
	if len(d.changed) > 0 {
		commit := objects.NewCommit(d.tree, d.start.ID, by, strings.TrimSpace(d.args.GetMessage())+trailer(d.ActionID))
		update.New, update.Objects = commit.ID(), append([]objects.Object{commit}, d.trees...)
		for _, content := range d.blobs {
			update.Objects = append(update.Objects, objects.Blob(content))
		}
	}
	return update
}
