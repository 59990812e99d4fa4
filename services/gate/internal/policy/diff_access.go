package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// AccessChange is some tools or rights that a subject gains or loses.
type AccessChange struct {
	Subject                      string
	Gained                       bool
	What, Components, Namespaces []string
}

// everyone stands for a principal with no role, which under the team posture can read.
const everyone = "everyone"

// AccessChanges compares what can really be done: a tool counts only where its zone allows it and it is opted in.
func AccessChanges(old, now *Bundle) (changes []AccessChange) {
	// Components that were in one zone, and now are in one, all fare alike.
	alike := map[[2]string][]string{}
	for _, component := range unionOfKeys(old.zones, now.zones) {
		zones := [2]string{old.zones[component].Name, now.zones[component].Name}
		alike[zones] = append(alike[zones], component)
	}
	groups := slices.SortedFunc(maps.Values(alike), slices.Compare)
	for _, subject := range append([]string{everyone}, unionOfKeys(old.roles, now.roles)...) {
		first := len(changes)
		note := func(what string, components []string, before, after glob.Set) {
			for i, namespaces := range [][]string{beyond(after, before), beyond(before, after)} {
				at := slices.IndexFunc(changes[first:], func(c AccessChange) bool {
					return c.Gained == (i == 0) && slices.Equal(c.Components, components) && slices.Equal(c.Namespaces, namespaces)
				})
				if at >= 0 {
					changes[first+at].What = append(changes[first+at].What, what)
				} else if namespaces != nil {
					changes = append(changes, AccessChange{subject, i == 0, []string{what}, components, namespaces})
				}
			}
		}
		for _, components := range groups {
			for _, row := range table.Rows() {
				note(row.Name, components, old.usable(subject, components[0], row), now.usable(subject, components[0], row))
			}
			for _, right := range []string{RightApprove, RightCaptain} {
				note("the right "+right, components, old.reach(subject, components[0], right), now.reach(subject, components[0], right))
			}
		}
		for _, right := range []string{RightStop, RightRearm, RightPanic, RightAdmin, RightAudit} {
			everywhere := map[bool]glob.Set{true: {"*"}}
			note("the right "+right, nil, everywhere[old.HasRight(holder(subject), right)], everywhere[now.HasRight(holder(subject), right)])
		}
	}
	return changes
}

func unionOfKeys[V any](a, b map[string]V) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return sortedKeys(all)
}

// beyond returns the patterns that may match more than another set does.
func beyond(patterns, others glob.Set) (more []string) {
	for _, pattern := range patterns {
		if !others.Match(pattern) && !slices.Contains(more, pattern) {
			more = append(more, pattern)
		}
	}
	return more
}

// Covers reports whether a scope surely has all of another.
func Covers(scope, other glob.Set) bool { return beyond(other, scope) == nil }

// holder is the principal that stands for a subject: for a group, a person who is in no other.
func holder(subject string) identity.Principal {
	if group, ok := strings.CutPrefix(subject, "group:"); ok {
		return identity.Principal{Name: "user:", Groups: []string{group}}
	}
	return identity.Principal{Name: subject}
}

func (g *Grants) usable(subject, component string, row tool.Row) glob.Set {
	if _, optedIn := g.OptIn(row.Name, component); row.Effect == tool.Mutate && !optedIn {
		return nil
	}
	return g.Scope(holder(subject), component, row)
}

func (g *Grants) reach(subject, component, right string) (namespaces glob.Set) {
	for r := range g.rolesOn(holder(subject), component) {
		if mayBePerson(subject) && slices.Contains(r.rights, right) {
			namespaces = append(namespaces, r.namespaces...)
		}
	}
	return namespaces
}
