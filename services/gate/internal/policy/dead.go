package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Remark is something to say about a place in data.yaml.
type Remark struct{ Place, Text string }

// Warnings finds grants and opt-ins that can have no effect.
func (b *Bundle) Warnings() (warnings []Remark) {
	warn := func(at settings.Value, format string, args ...any) {
		warnings = append(warnings, Remark{at.Place(), fmt.Sprintf(format, args...)})
	}
	holders := map[*role][]string{}
	for subject, roles := range b.roles {
		for _, r := range roles {
			holders[r] = append(holders[r], subject)
		}
	}
	for _, name := range sortedKeys(b.defined) {
		r, at := b.defined[name], b.Source.At("roles", name)
		switch {
		case holders[r] == nil:
			warn(at, "the role %s is bound to nobody", name)
		case len(r.rights) > 0 && !slices.ContainsFunc(holders[r], mayBePerson):
			warn(at.At("rights"), "the role %s has rights, which count only for people, and is bound to none", name)
		case (len(r.tools) > 0 || slices.Contains(r.rights, RightApprove)) && (len(r.zones) == 0 || len(r.namespaces) == 0):
			warn(at, "the role %s needs both zones and namespaces to use a tool or to approve", name)
		default:
			var patterns []string
			_ = at.At("tools").Decode(&patterns) // it was decoded before
			for i, pattern := range patterns {
				if !slices.ContainsFunc(matchingTools(pattern), func(row tool.Row) bool { return len(b.usableOn(r, row)) > 0 }) {
					warn(at.At("tools", i), "the role %s can't use %s anywhere: no zone of its own has a component, allows that, and for a change has it opted in", name, pattern)
				}
			}
		}
	}
	for _, name := range sortedKeys(b.optIns) {
		row, _ := table.Lookup(name)
		var components []string
		for r := range holders {
			components = append(components, b.usableOn(r, row)...)
		}
		slices.Sort(components)
		unapproved := slices.DeleteFunc(slices.Compact(slices.Clone(components)), func(component string) bool {
			for r, subjects := range holders {
				if slices.Contains(r.rights, RightApprove) && slices.Contains(r.zones, b.zones[component].Name) && slices.ContainsFunc(subjects, mayBePerson) {
					return true
				}
			}
			return false
		})
		if at := b.Source.At("mutations", name); len(components) == 0 {
			warn(at, "%s is opted in, but nobody has it in a zone that allows mutate", name)
		} else if !b.optIns[name].Standing && len(unapproved) > 0 {
			warn(at, "%s needs approval, which nobody can give on %s", name, strings.Join(unapproved, ", "))
		}
	}
	return warnings
}

func mayBePerson(subject string) bool {
	return strings.HasPrefix(subject, "user:") || strings.HasPrefix(subject, "group:")
}

// usableOn lists the components on which a role can run a tool.
func (g *Grants) usableOn(r *role, row tool.Row) (components []string) {
	if !r.tools[row.Name] || len(r.namespaces) == 0 {
		return nil
	}
	for component, zone := range g.zones {
		if _, optedIn := g.OptIn(row.Name, component); slices.Contains(r.zones, zone.Name) && zone.Allows(row.Effect) && (optedIn || row.Effect == tool.Read) {
			components = append(components, component)
		}
	}
	return components
}

// Grounds points to what data.yaml says about a call, by the layer that reads it.
func (b *Bundle) Grounds(who identity.Principal, component string, row tool.Row) map[string][]string {
	grounds := map[string][]string{}
	if zone := b.zones[component].Name; zone != "" {
		grounds["component"], grounds["scope"] = []string{b.Source.At("zones", zone).Place()}, []string{b.Source.At("zones", zone, "allow").Place()}
	}
	for r := range b.rolesOn(who, component) {
		if r.tools[row.Name] {
			place := b.Source.At("roles", r.name).Place()
			grounds["scope"], grounds["accessor"] = append(grounds["scope"], place), append(grounds["accessor"], place)
		}
	}
	if _, written := b.optIns[row.Name]; written {
		place := []string{b.Source.At("mutations", row.Name).Place()}
		grounds["opt_in"], grounds["irreversible"], grounds["decision"] = place, place, place
	}
	return grounds
}
