package git

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

// namedFile is what a path that a proposal names holds. A folder counts as nothing.
type namedFile struct {
	path  string
	entry objects.Entry
}

func (v view) namedFiles(tree objects.ID, files []*gitv1.FileChange) ([]namedFile, error) {
	named := make([]namedFile, len(files))
	for i, file := range files {
		entry, err := v.Lookup(tree, file.GetPath())
		if err != nil {
			return nil, err
		}
		named[i] = namedFile{file.GetPath(), entry.Leaf()}
	}
	return named, nil
}

// commitState lists a pinned base after the files, as Git lists a link to a
// commit, under the empty path that no file can have.
func commitState(branchExists bool, from base, files []namedFile, changes []objects.Change) *gitv1.CommitState {
	state := &gitv1.CommitState{BranchExists: branchExists}
	for _, file := range files {
		described := &gitv1.FileState{Path: file.path}
		if file.entry.Exists() {
			described.Blob, described.Mode = file.entry.ID.String(), fmt.Sprintf("%o", file.entry.Mode)
		}
		state.Files = append(state.Files, described)
	}
	if from.pinned {
		state.Files = append(state.Files, &gitv1.FileState{Blob: idText(from.commit), Mode: fmt.Sprintf("%o", objects.Submodule)})
	}
	for _, change := range changes {
		state.Changed = append(state.Changed, change.Path)
	}
	return state
}

func hasPinnedBase(state *gitv1.CommitState) bool {
	return slices.ContainsFunc(state.GetFiles(), func(file *gitv1.FileState) bool { return file.GetPath() == "" })
}

// commitDigest leaves out the tips of the branch and of the default branch, so
// that a commit to other files doesn't void an approval.
func commitDigest(branch string, exists bool, from base, files []namedFile) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %t %q %s\n", branch, exists, from.follows, from.commit)
	for _, file := range files {
		fmt.Fprintf(sum, "%q %o %s\n", file.path, file.entry.Mode, file.entry.ID)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
