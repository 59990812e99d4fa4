package http

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/http/internal/route"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/glob"
)

// routes is the allowlist.
type routes []*declaration

// match is a request that lies on a route.
type match struct {
	*declaration
	target route.Target
	values route.Values
}

var everywhere = glob.Set{"*"}

// find takes the narrowest route, so that a wide one is no way round another's class or namespace.
func (all routes) find(scope glob.Set, method, path string) (m match, err error) {
	if m.target, err = route.Parse(path); err != nil {
		return m, kit.Invalidf("path: %v", err)
	}
	for _, d := range all {
		if d.Method == method && d.pattern.Claims(m.target) && (m.declaration == nil || m.pattern.Covers(d.pattern)) {
			m.declaration = d
		}
	}
	if m.declaration == nil || !scope.Match(m.Namespace) {
		return m, kit.OutOfScopef("%s %.200s is on no route that you may use; with this scope there are: %s", method, m.target.Path(), all.list(scope))
	}
	if m.values, err = m.pattern.Bind(m.target); err != nil {
		return m, kit.Invalidf("path: %v", err)
	}
	// APIs take tokens, other users' names and other methods in a query.
	for _, name := range slices.Sorted(maps.Keys(m.target.Query)) {
		if !slices.Contains(m.Query, name) {
			return m, kit.Invalidf("path: the route %s has no query parameter %.80q", m.declaration, name)
		}
	}
	return m, nil
}

func (all routes) read(scope glob.Set, method, path string) (match, error) {
	m, err := all.find(scope, method, path)
	if err == nil && !m.isRead() {
		err = kit.Invalidf("path: the route %s needs approval or has a cost, so call it with http_request", m.declaration)
	}
	return m, err
}

func (all routes) list(scope glob.Set) string {
	var usable []string
	for _, d := range all {
		if scope.Match(d.Namespace) {
			usable = append(usable, d.String())
		}
	}
	return cmp.Or(strings.Join(usable, ", "), "none")
}
