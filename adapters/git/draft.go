package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

// maxCommitBytes bounds the new content that one commit holds in memory.
const maxCommitBytes = 64 << 20

// draft is a git_commit worked out in memory. Preview and Apply make it the
// same way, so what was shown is what is written.
type draft struct {
	view
	args *gitv1.Commit

	// Set by beginDraft.
	exists bool
	start  objects.Commit // the branch's tip, or a new branch's base
	base   base
	before []namedFile

	// Set by build.
	after   []namedFile
	changed []objects.Change // sorted by path
	blobs   map[objects.ID]string
	tree    objects.ID
	trees   []objects.Object
}

func checkCommit(call kit.Call, args *gitv1.Commit) error {
	if err := checkTarget(call, args.GetBranch()); err != nil {
		return err
	}
	seen := map[string]bool{}
	for i, file := range args.GetFiles() {
		field := fmt.Sprintf("files[%d]", i)
		if err := checkPath(field+".path", file.GetPath()); err != nil {
			return err
		}
		switch {
		case seen[file.GetPath()]:
			return kit.Invalidf("%s.path: %q is named twice; give each file once", field, file.GetPath())
		case file.GetRestoreFrom() != "" && !isCommitID(file.GetRestoreFrom()):
			return kit.Invalidf("%s.restore_from: must be a commit id", field)
		case len(file.GetEdits()) > 0 && !call.ReadScope.Match(args.GetBranch()):
			// Whether the old text is found would tell what the file holds.
			return kit.OutOfScopef("%s.edits: need the right to read branch %q; give the whole content instead", field, args.GetBranch())
		}
		seen[file.GetPath()] = true
	}
	return checkMessage(args.GetMessage())
}

// beginDraft reads the state that the commit depends on.
func (v view) beginDraft(ctx context.Context, args *gitv1.Commit) (d *draft, err error) {
	d = &draft{view: v, args: args, blobs: map[objects.ID]string{}}
	if d.start, err = v.branchTip(args.GetBranch()); err != nil {
		return nil, err
	}
	if d.exists = !d.start.ID.IsZero(); !d.exists {
		if d.start, d.base, err = v.findBase(ctx, args); err != nil {
			return nil, err
		}
	}
	d.before, err = v.namedFiles(d.start.Tree, args.GetFiles())
	return d, err
}

func (d *draft) digest() string { return commitDigest(d.args.GetBranch(), d.exists, d.base, d.before) }

func (d *draft) changesNothing() bool { return d.exists && len(d.changed) == 0 }

// build works out the new files and trees.
func (d *draft) build(ctx context.Context) error {
	if !d.exists {
		if err := d.checkNewBranch(d.args.GetBranch()); err != nil {
			return err
		}
	}
	if err := d.checkShowable(); err != nil {
		return err
	}
	if err := d.checkMark(); err != nil {
		return err
	}
	size := 0
	for i, file := range d.args.GetFiles() {
		field, old := fmt.Sprintf("files[%d]", i), d.before[i].entry
		entry, err := d.newEntry(ctx, field, file, old)
		if err != nil {
			return err
		}
		if size += len(d.blobs[entry.ID]); size > maxCommitBytes {
			return kit.Rejectedf("files: hold over %d MiB together; make several commits", maxCommitBytes>>20)
		}
		if d.after = append(d.after, namedFile{file.GetPath(), entry}); entry != old {
			d.changed = append(d.changed, objects.Change{Path: file.GetPath(), Old: old, New: entry})
		}
	}
	if d.changesNothing() {
		return nil
	}
	sortByPath(d.changed)
	var err error
	d.tree, d.trees, err = d.Rewrite(d.start.Tree, d.changed)
	if clash, ok := errors.AsType[*objects.ClashError](err); ok {
		return kit.Rejectedf("files: %v", clash)
	} else if err != nil {
		return err
	}
	return d.CheckMovable(d.args.GetBranch())
}

func sortByPath(changes []objects.Change) {
	slices.SortFunc(changes, func(a, b objects.Change) int { return strings.Compare(a.Path, b.Path) })
}

// checkNewBranch refuses names that Git can't store or that would mislead.
func (v view) checkNewBranch(branch string) error {
	name := strings.ToLower(branch)
	if name[0] == '-' || name == "head" || isFullID(name) {
		return kit.Invalidf("branch: a new branch can't start with a dash, or look like HEAD or a full commit id")
	}
	clashes, err := v.tips(func(other string) bool {
		if other == branch {
			return false // made this moment; the compare-and-swap will see it
		}
		other = strings.ToLower(other)
		return other == name || strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/")
	})
	if len(clashes) > 0 {
		return kit.Rejectedf("branch: %q clashes with another branch; names can't differ only in case, nor be like a and a/b", branch)
	}
	return err
}

func (d *draft) newEntry(ctx context.Context, field string, file *gitv1.FileChange, old objects.Entry) (objects.Entry, error) {
	path := file.GetPath()
	switch {
	case file.GetRestoreFrom() != "":
		return d.restored(ctx, field, file)
	case !old.Exists() && file.Content == nil:
		return old, kit.Rejectedf("%s.path: there is no file %q to edit or delete", field, path)
	case file.GetDelete():
		return objects.Entry{}, nil
	case !old.Exists():
		return d.addBlob(objects.Regular, file.GetContent()), nil
	case !old.Mode.IsFile():
		return old, kit.Rejectedf("%s.path: %q is a %s, which can only be deleted or restored", field, path, typeName(old.Mode))
	case file.Content != nil:
		return d.addBlob(old.Mode, file.GetContent()), nil
	}
	text, err := d.Blob(old.ID)
	if err != nil {
		return old, explainTooLarge(field+".path", path, err)
	}
	if !isText(text) {
		return old, kit.Rejectedf("%s.edits: %q is binary or not UTF-8, so it can't be edited", field, path)
	}
	text, err = applyEdits(ctx, d.Redactor, field, text, file.GetEdits())
	return d.addBlob(old.Mode, text), err
}

func (d *draft) addBlob(mode objects.Mode, content string) objects.Entry {
	id := objects.Blob(content).ID()
	d.blobs[id] = content
	return objects.Entry{Mode: mode, ID: id}
}

// newContent is like content, but also knows the blobs that aren't stored yet.
func (d *draft) newContent(entry objects.Entry) (string, error) {
	if content, ok := d.blobs[entry.ID]; ok {
		return content, nil
	}
	return d.content(entry)
}

// restored takes a file from the branch's own history, and from nowhere else.
func (d *draft) restored(ctx context.Context, field string, file *gitv1.FileChange) (objects.Entry, error) {
	ids, err := d.commitsWithID(file.GetRestoreFrom())
	if err == nil {
		ids, err = d.Reachable(ctx, []objects.ID{d.start.ID}, ids)
	}
	if err != nil {
		return objects.Entry{}, err
	}
	if len(ids) != 1 {
		return objects.Entry{}, kit.Rejectedf("%s.restore_from: must name one commit in the history of branch %q", field, d.args.GetBranch())
	}
	commit, err := d.Commit(ids[0])
	if err != nil {
		return objects.Entry{}, err
	}
	entry, err := d.Lookup(commit.Tree, file.GetPath())
	if err == nil && !entry.Leaf().Exists() {
		err = kit.Rejectedf("%s.restore_from: commit %.7s has no file %q", field, commit.ID, file.GetPath())
	}
	return entry, err
}
