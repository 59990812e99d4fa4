package policy

import (
	"iter"
	"slices"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// The rights that a role can give to people.
const (
	RightApprove = "approve"
	RightCaptain = "captain"
	RightStop    = "stop"
	RightRearm   = "rearm"
	RightPanic   = "panic"
	RightAdmin   = "admin"
	RightAudit   = "audit"
)

func allRights() []string {
	return []string{RightApprove, RightCaptain, RightStop, RightRearm, RightPanic, RightAdmin, RightAudit}
}

// Grants is what data.yaml allows. Whatever it doesn't mention, it denies.
type Grants struct {
	team   bool
	zones  map[string]Zone    // by component
	roles  map[string][]*role // by subject
	optIns map[string]OptIn   // by tool

	budgets []Budget
	// defined holds the roles by name.
	defined map[string]*role
}

// Zone is a ceiling over its components. The zero value allows nothing.
type Zone struct {
	Name         string
	read, mutate bool
}

// Allows reports whether any role can have this effect in the zone.
func (z Zone) Allows(effect tool.Effect) bool {
	if effect == tool.Read {
		return z.read
	}
	return z.mutate
}

type role struct {
	name       string
	zones      []string
	tools      map[string]bool
	namespaces glob.Set
	rights     []string
}

// OptIn lets a Mutate tool run.
type OptIn struct {
	// Standing lets it run without asking, unless a class or a rule asks.
	Standing bool
	// Irreversible lets it make changes that can't be taken back.
	Irreversible bool
	zones        []string // nil: all
}

// Zone returns the zone that a component lies in.
func (g *Grants) Zone(component string) Zone { return g.zones[component] }

// OptIn returns a tool's opt-in for a component, if it has one.
func (g *Grants) OptIn(toolName, component string) (OptIn, bool) {
	optIn, ok := g.optIns[toolName]
	if !ok || optIn.zones != nil && !slices.Contains(optIn.zones, g.zones[component].Name) {
		return OptIn{}, false
	}
	return optIn, true
}

// Knows reports whether a principal may learn that a component exists.
func (g *Grants) Knows(who identity.Principal, component string) bool {
	if who.Session != nil && (!admits(who.Session.GetScope().GetComponents(), component) || !g.Knows(originatorOf(who), component)) {
		return false
	}
	for r := range g.rolesOn(who, component) {
		if len(r.tools) > 0 || who.Human() && len(r.rights) > 0 {
			return true
		}
	}
	return g.team && g.zones[component].Name != ""
}

// Scope returns the namespaces in which a principal may run a tool on a
// component. It is empty where there is no grant, or the zone forbids the effect.
// In a session, it is what the agent, the person and the session all allow.
func (g *Grants) Scope(who identity.Principal, component string, row tool.Row) glob.Set {
	scope := g.ownScope(who, component, row)
	if who.Session == nil {
		return scope
	}
	bound := who.Session.GetScope()
	if !admits(bound.GetTools(), row.Name) || !admits(bound.GetComponents(), component) || bound.GetReadOnly() && row.Effect != tool.Read {
		return nil
	}
	if len(bound.GetNamespaces()) > 0 {
		scope = scope.Intersect(bound.GetNamespaces())
	}
	return scope.Intersect(g.ownScope(originatorOf(who), component, row))
}

func admits(patterns glob.Set, name string) bool { return len(patterns) == 0 || patterns.Match(name) }

func originatorOf(who identity.Principal) identity.Principal {
	return identity.Principal{Name: who.Originator(), Groups: who.OriginatorGroups}
}

func (g *Grants) ownScope(who identity.Principal, component string, row tool.Row) glob.Set {
	zone := g.zones[component]
	if !zone.Allows(row.Effect) {
		return nil
	}
	var scope glob.Set
	if g.team && row.Effect == tool.Read {
		scope = glob.Set{"*"}
	}
	for _, r := range g.rolesOf(who) {
		switch {
		case !r.tools[row.Name] || !slices.Contains(r.zones, zone.Name):
		case scope == nil:
			scope = slices.Clip(r.namespaces) // one role is usual, and then nothing is copied
		default:
			scope = slices.Concat(scope, r.namespaces)
		}
	}
	return scope
}

// HasRight reports whether a principal is a person who holds one of some rights.
func (g *Grants) HasRight(who identity.Principal, rights ...string) bool {
	for _, r := range g.rolesOf(who) {
		if who.Human() && slices.ContainsFunc(rights, func(right string) bool { return slices.Contains(r.rights, right) }) {
			return true
		}
	}
	return false
}

// Rights lists those that a principal holds anywhere.
func (g *Grants) Rights(who identity.Principal) []string {
	return slices.DeleteFunc(allRights(), func(right string) bool { return !g.HasRight(who, right) })
}

// MayApprove reports whether a person holds the approve right over every target
// of an action. One that names no target could be anywhere, so it takes every namespace.
func (g *Grants) MayApprove(who identity.Principal, action *gatev1.Action) bool {
	var scope glob.Set
	for r := range g.rolesOn(who, action.GetComponent()) {
		if who.Human() && slices.Contains(r.rights, RightApprove) {
			scope = append(scope, r.namespaces...)
		}
	}
	outside := func(target *adapterv1.Target) bool { return !scope.Match(target.GetNamespace()) }
	targets := action.GetPreview().GetTargets()
	return (len(targets) > 0 || scope.All()) && !slices.ContainsFunc(targets, outside)
}

// MayCaptain reports whether a person holds the captain right over all of a zone.
func (g *Grants) MayCaptain(who identity.Principal, zone string) bool {
	return who.Human() && slices.ContainsFunc(g.rolesOf(who), func(r *role) bool {
		return slices.Contains(r.rights, RightCaptain) && slices.Contains(r.zones, zone) && r.namespaces.All()
	})
}

// MutableZones names the zones in which something can be changed.
func (g *Grants) MutableZones() []string {
	names := map[string]bool{}
	for _, zone := range g.zones {
		if zone.mutate {
			names[zone.Name] = true
		}
	}
	return sortedKeys(names)
}

// Roles names a principal's roles.
func (g *Grants) Roles(who identity.Principal) []string {
	var names []string
	for _, r := range g.rolesOf(who) {
		names = append(names, r.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *Grants) rolesOf(who identity.Principal) []*role {
	roles := g.roles[who.Name]
	for _, group := range who.Groups {
		roles = slices.Concat(roles, g.roles["group:"+group])
	}
	return roles
}

func (g *Grants) rolesOn(who identity.Principal, component string) iter.Seq[*role] {
	return func(yield func(*role) bool) {
		zone, zoned := g.zones[component]
		for _, r := range g.rolesOf(who) {
			if zoned && slices.Contains(r.zones, zone.Name) && !yield(r) {
				return
			}
		}
	}
}

func (g *Grants) hasAdmin() bool {
	for subject, roles := range g.roles {
		if mayBePerson(subject) && slices.ContainsFunc(roles, func(r *role) bool { return slices.Contains(r.rights, RightAdmin) }) {
			return true
		}
	}
	return false
}
