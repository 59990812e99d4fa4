// Package glob matches names against patterns in which * stands for any run
// of characters, slashes included. No other character is special.
package glob

import (
	"slices"
	"strings"
)

// Cluster is the namespace of objects that lie in none. No star matches it, so it is granted only by name.
const Cluster = ":cluster"

// Match reports whether pattern matches all of name.
func Match(pattern, name string) bool {
	prefix, rest, starred := strings.Cut(pattern, "*")
	if !starred || name == Cluster {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, prefix)
	for ok {
		var part string
		if part, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// Set is a list of patterns. An empty one matches nothing.
type Set []string

// Match reports whether any pattern matches name.
func (s Set) Match(name string) bool {
	return slices.ContainsFunc(s, func(pattern string) bool { return Match(pattern, name) })
}

// All reports whether the set holds the pattern that matches every name but [Cluster].
func (s Set) All() bool { return slices.Contains(s, "*") }

// Intersect returns a set that matches only what both do. It is exact for
// patterns with one star, and otherwise errs on the side of less.
func (s Set) Intersect(other Set) (both Set) {
	for _, a := range s {
		for _, b := range other {
			// Only a star matches a star, so a pattern that matches another's text matches all that it does.
			switch {
			case Match(a, b):
				both = append(both, b)
			case Match(b, a):
				both = append(both, a)
			default:
				both = append(both, slices.DeleteFunc(append(joins(a, b), joins(b, a)...), func(p string) bool { return !Match(a, p) || !Match(b, p) })...)
			}
		}
	}
	slices.Sort(both)
	return slices.Compact(both)
}

// joins puts the start of a before the end of b: fix/* and */a give fix/*/a and fix/a.
func joins(a, b string) []string {
	start, _, _ := strings.Cut(a, "*")
	_, end, _ := strings.Cut(b, "*")
	joined := []string{start + "*" + end}
	for shared := 1; shared <= min(len(start), len(end)); shared++ {
		if strings.HasSuffix(start, end[:shared]) {
			joined = append(joined, start+end[shared:])
		}
	}
	return joined
}
