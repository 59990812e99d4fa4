package repository

import (
	"strings"
	"unicode"
)

// ValidName reports whether name is a short name for a branch or tag, by the
// rules of git check-ref-format. Such a name holds no revision syntax, and
// can't leave the folder that refs are kept in.
func ValidName(name string) bool {
	if name == "HEAD" || name == "@" || strings.HasPrefix(name, "refs/") || strings.HasSuffix(name, ".") ||
		strings.ContainsAny(name, ` ~^:?*[\`) || strings.ContainsFunc(name, unicode.IsControl) ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, lockSuffix) {
			return false
		}
	}
	return true
}
