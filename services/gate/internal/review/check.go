package review

import (
	"fmt"

	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Check is for a bundle that has loaded. With strict, a warning fails it.
func Check(bundle *policy.Bundle, strict bool) Report {
	warnings := Section{Title: "Warnings", Columns: []string{"Place", "Warning"}}
	for _, warning := range bundle.Warnings() {
		warnings.add(warning.Place, warning.Text)
	}
	return Report{
		Summary:  fmt.Sprintf("The policy is sound: revision %s; rule packages: %d; tests passed: %d; warnings: %d.", bundle.Revision, bundle.Packages, bundle.Tests, len(warnings.Rows)),
		Figures:  map[string]any{"revision": bundle.Revision},
		Sections: []Section{warnings}, Failed: strict && warnings.Rows != nil,
	}
}

// Diff says who gains or loses what.
func Diff(old, now *policy.Bundle) Report {
	access := Section{Title: "Access", Columns: []string{"Subject", "Change", "What", "Components", "Namespaces"}}
	others := Section{Title: "Other changes", Columns: []string{"What", "Before", "After", "May widen"}}
	widening := 0
	for _, c := range policy.AccessChanges(old, now) {
		if access.add(c.Subject, map[bool]string{true: "gains", false: "loses"}[c.Gained], c.What, c.Components, c.Namespaces); c.Gained {
			widening++
		}
	}
	for _, c := range policy.OtherChanges(old, now) {
		if others.add(c.What, c.Before, c.After, c.Widens); c.Widens {
			widening++
		}
	}
	return Report{
		Summary:  fmt.Sprintf("Changes: %d. Of those, widening or possibly so: %d.", len(access.Rows)+len(others.Rows), widening),
		Figures:  map[string]any{"old_revision": old.Revision, "revision": now.Revision},
		Sections: []Section{access, others}, Widens: widening > 0,
	}
}
