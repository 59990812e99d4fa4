package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Change is any other difference between two bundles.
type Change struct {
	What, Before, After string
	// Widens also holds where that can't be ruled out.
	Widens bool
}

// OtherChanges compares opt-ins, budgets, settings and rules.
func OtherChanges(old, now *Bundle) (changes []Change) {
	note := func(what, before, after string, widens bool) {
		if before != after {
			changes = append(changes, Change{what, before, after, widens})
		}
	}
	for _, name := range unionOfKeys(old.optIns, now.optIns) {
		before, had := old.optIns[name]
		after, has := now.optIns[name]
		moreZones := before.zones != nil && (after.zones == nil || beyond(after.zones, before.zones) != nil)
		note("opt-in "+name, before.describe(had), after.describe(has), has && (!had || moreZones || after.Standing && !before.Standing || after.Irreversible && !before.Irreversible))
	}
	for i := range max(len(old.budgets), len(now.budgets)) {
		before, after := budgetAt(old.budgets, i), budgetAt(now.budgets, i)
		note(fmt.Sprint("budget ", i+1), before.String(), after.String(), before != nil && !after.within(before))
	}
	before, after := old.program.flatSettings(), now.program.flatSettings()
	for _, name := range unionOfKeys(before, after) {
		section, _, _ := strings.Cut(name, ".")
		note("setting "+name, before[name], after[name], old.program.data.Get(ast.StringTerm("settings")).Get(ast.StringTerm(section)) != nil)
	}
	was, is := old.program.packageTexts(), now.program.packageTexts()
	for _, name := range unionOfKeys(was, is) {
		if was[name] != is[name] {
			after := is[name].mode
			if was[name].mode == after {
				after += ", rewritten"
			}
			// No old rule can have used a new package, and a shadow one decided nothing unless another imports it.
			changes = append(changes, Change{"rules " + name, was[name].mode, after, was[name].mode != "" && (was[name].mode != "shadow" || old.program.usesFromOutside(name))})
		}
	}
	for _, component := range unionOfKeys(old.zones, now.zones) {
		if before, after := old.zones[component].Name, now.zones[component].Name; before != "" && after != "" {
			note("zone of "+component, before, after, true) // rules may go by the zone
		}
	}
	for _, subject := range unionOfKeys(old.roles, now.roles) {
		if now.program.readsRoles() && old.roles[subject] != nil {
			note("roles of "+subject+", which a rule reads", strings.Join(old.Roles(holder(subject)), ", "), strings.Join(now.Roles(holder(subject)), ", "), true)
		}
	}
	return changes
}

func (o OptIn) describe(exists bool) string {
	if !exists {
		return ""
	}
	text := map[bool]string{true: "standing", false: "approval required"}[o.Standing] + map[bool]string{true: ", irreversible"}[o.Irreversible]
	if o.zones != nil {
		text += ", in " + strings.Join(slices.Sorted(slices.Values(o.zones)), " ")
	}
	return text
}

func budgetAt(budgets []Budget, i int) *Budget {
	if i >= len(budgets) {
		return nil
	}
	return &budgets[i]
}

func (b *Budget) limits() []int64 {
	return []int64{b.Mutations, b.Targets, b.BytesRead, b.CallsPerMinute, b.Cost}
}

func (b *Budget) String() string {
	if b == nil {
		return ""
	}
	words := []string{fmt.Sprintf("%s in %s:", strings.Join(b.subjects, " "), b.Window)}
	for i, name := range []string{"mutations", "targets", "bytes_read", "calls_per_minute", "cost"} {
		if limit := b.limits()[i]; limit != Unlimited {
			words = append(words, fmt.Sprint(name, "=", limit))
		}
	}
	return strings.Join(words, " ")
}

func (b *Budget) within(old *Budget) bool {
	return b != nil && slices.Equal(b.subjects, old.subjects) && b.Window >= old.Window &&
		slices.EqualFunc(b.limits(), old.limits(), func(now, before int64) bool { return now <= before })
}

func (p *program) flatSettings() map[string]string {
	flat := map[string]string{}
	p.data.Get(ast.StringTerm("settings")).Value.(ast.Object).Foreach(func(section, value *ast.Term) {
		if object, ok := value.Value.(ast.Object); ok {
			object.Foreach(func(key, inner *ast.Term) { flat[text(section)+"."+text(key)] = inner.String() })
		} else {
			flat[text(section)] = value.String()
		}
	})
	return flat
}

type packageText struct{ mode, text string }

// packageTexts doesn't count comments, layout, tests or the names of files.
func (p *program) packageTexts() map[string]packageText {
	texts := map[string]packageText{}
	for _, file := range sortedKeys(p.parsed) {
		// Whatever a file is called, a rule in it that is no test can be asked.
		module := p.parsed[file]
		if !strings.HasPrefix(file, "written ") || !slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return !isTest(rule) }) {
			continue
		}
		name := packageName(module.Package.Path)
		entry := packageText{"helper", texts[name].text + fmt.Sprintln(module.Imports)}
		for _, pkg := range p.packages {
			if pkg.path.Equal(module.Package.Path) {
				entry.mode = map[bool]string{true: "shadow", false: "enforced"}[pkg.shadow]
				for _, row := range pkg.tools {
					entry.text += row.Name + " "
				}
			}
		}
		for _, rule := range module.Rules {
			if !isTest(rule) {
				bare := rule.Copy()
				bare.Annotations = nil
				entry.text += fmt.Sprintln(bare)
			}
		}
		texts[name] = entry
	}
	return texts
}

func (p *program) usesFromOutside(name string) bool {
	for rule := range p.rules() {
		for used := range p.compiler.Graph.Dependencies(rule) {
			if packageName(used.(*ast.Rule).Module.Package.Path) == name && packageName(rule.Module.Package.Path) != name && !isTest(rule) {
				return true
			}
		}
	}
	return false
}

func (p *program) readsRoles() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.queries)), func(q *query) bool { return q.needs.at("roles") != nil })
}
