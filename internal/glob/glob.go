// Package glob matches names against patterns in which * stands for any run
// of characters, slashes included. No other character is special.
package glob

import (
	"slices"
	"strings"
)

// Match reports whether pattern matches all of name.
func Match(pattern, name string) bool {
	prefix, rest, starred := strings.Cut(pattern, "*")
	if !starred {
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

// All reports whether the set holds the pattern that matches every name.
func (s Set) All() bool { return slices.Contains(s, "*") }
