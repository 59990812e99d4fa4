package git

import (
	"strings"
	"unicode"

	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
)

// checkPath admits only the one canonical spelling of a path, because rules
// judge its text. The empty path is the root.
func checkPath(field, path string) error {
	if path == "" {
		return nil
	}
	if strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return kit.Invalidf("%s: must not hold a backslash or a control character", field)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return kit.Invalidf("%s: must lead from the repository's root, like docs/index.md, with no . or .. and no leading, trailing or doubled slash", field)
		}
		if isDotGit(name) {
			return kit.Invalidf("%s: must not reach .git", field)
		}
	}
	return nil
}

// isDotGit reports whether any file system would open name as .git, for which NTFS has a short name.
func isDotGit(name string) bool {
	name = bareName(name)
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// bareName drops what a file system may ignore. HFS+ ignores some invisible
// characters. NTFS ignores a stream's name and trailing dots and spaces.
func bareName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	name, _, _ = strings.Cut(name, ":")
	return strings.TrimRight(name, ". ")
}

func checkRef(field, ref string) error {
	if !repository.ValidName(ref) {
		return kit.Invalidf("%s: must be a branch or tag's short name, or a commit id; HEAD, refs/ and revision syntax such as ~1 aren't accepted", field)
	}
	return nil
}

func checkBranch(branch string) error {
	if !repository.ValidName(branch) {
		return kit.Invalidf("branch: must be a valid short branch name, such as fix/typo; not HEAD, and without refs/")
	}
	return nil
}

// isCommitID reports whether text could be a full or abbreviated commit id.
func isCommitID(text string) bool {
	return len(text) >= 4 && len(text) <= fullIDLength && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

const fullIDLength = 40

func isFullID(text string) bool { return len(text) == fullIDLength && isCommitID(text) }
