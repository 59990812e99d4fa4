// Package review answers, with no gate running, what a policy does and what a change to it would do.
package review

import (
	"fmt"
	"maps"
	"strings"
)

// Report is what every command here gives.
type Report struct {
	Summary string
	// Figures are for programs; the summary says the same to people.
	Figures  map[string]any
	Sections []Section
	// Failed means that something is wrong with the policy, and Widens that it may let more through than the one before.
	Failed, Widens bool
}

// Section is a table. A cell is text, a number, a flag or a list of texts.
type Section struct {
	Title   string
	Columns []string
	Rows    [][]any
}

func (s *Section) add(cells ...any) { s.Rows = append(s.Rows, cells) }

func cellText(cell any) string {
	switch cell := cell.(type) {
	case []string:
		return strings.Join(cell, ", ")
	case bool:
		return map[bool]string{true: "yes"}[cell]
	}
	return fmt.Sprint(cell)
}

// Texts gives the rows as text.
func (s Section) Texts() (rows [][]string) {
	for _, cells := range s.Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cellText(cell)
		}
		rows = append(rows, row)
	}
	return rows
}

// Value is the report as JSON has it: each section is a list of objects.
func (r Report) Value() map[string]any {
	key := func(title string) string { return strings.ReplaceAll(strings.ToLower(title), " ", "_") }
	value := map[string]any{"summary": r.Summary, "failed": r.Failed, "widens": r.Widens}
	maps.Copy(value, r.Figures)
	for _, section := range r.Sections {
		objects := []map[string]any{}
		for _, cells := range section.Rows {
			object := map[string]any{}
			for i, cell := range cells {
				object[key(section.Columns[i])] = cell
			}
			objects = append(objects, object)
		}
		value[key(section.Title)] = objects
	}
	return value
}

// Failure reports a policy that doesn't load.
func Failure(err error) Report {
	mistakes := Section{Title: "Mistakes", Columns: []string{"Mistake"}}
	for line := range strings.Lines(err.Error()) {
		mistakes.add(strings.TrimSpace(line))
	}
	return Report{Summary: "The policy doesn't load.", Failed: true, Sections: []Section{mistakes}}
}
