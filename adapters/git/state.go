package git

import (
	"crypto/sha256"
	"fmt"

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

func commitState(branchExists bool, files []namedFile, changes []objects.Change) *gitv1.CommitState {
	state := &gitv1.CommitState{BranchExists: branchExists}
	for _, file := range files {
		described := &gitv1.FileState{Path: file.path}
		if file.entry.Exists() {
			described.Blob, described.Mode = file.entry.ID.String(), fmt.Sprintf("%o", file.entry.Mode)
		}
		state.Files = append(state.Files, described)
	}
	for _, change := range changes {
		state.Changed = append(state.Changed, change.Path)
	}
	return state
}

// commitDigest leaves out the branch's tip, so that a commit to other files
// doesn't void an approval.
func commitDigest(branch string, exists bool, files []namedFile) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %t\n", branch, exists)
	for _, file := range files {
		fmt.Fprintf(sum, "%q %o %s\n", file.path, file.entry.Mode, file.entry.ID)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
