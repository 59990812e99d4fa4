package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Trace watches evaluations, for an explanation or for coverage. It serves one at a time.
type Trace struct {
	cover *cover.Cover
	// said holds the members that each rule gave, by its place.
	said map[string][]string
}

// NewTrace returns one that has seen nothing.
func NewTrace() *Trace { return &Trace{cover.New(), map[string][]string{}} }

// Enabled implements [topdown.QueryTracer].
func (*Trace) Enabled() bool { return true }

// Config implements [topdown.QueryTracer].
func (*Trace) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

// TraceEvent implements [topdown.QueryTracer].
func (t *Trace) TraceEvent(event topdown.Event) {
	t.cover.TraceEvent(event)
	if rule, ok := event.Node.(*ast.Rule); ok && event.Op == topdown.ExitOp && isSet(rule) && rule.Head.Key != nil {
		member := event.Plug(rule.Head.Key)
		said := fmt.Sprintf("%s (%s)", text(member.Get(ast.InternedTerm("message"))), text(member.Get(ast.InternedTerm("id"))))
		if place := placeOf(rule); !slices.Contains(t.said[place], said) {
			t.said[place] = append(t.said[place], said)
		}
	}
}

func placeOf(rule *ast.Rule) string { return fmt.Sprint(rule.Location.File, ":", rule.Location.Row) }

// RuleVerdict is what one rule said in a traced evaluation.
type RuleVerdict struct {
	Package, Set, Place string
	// OfChange means that it is asked only where there is a preview.
	Shadow, OfChange bool
	Said             []string
}

// Verdicts lists every rule that is for a tool.
func (r *Rules) Verdicts(toolName string, t *Trace) (verdicts []RuleVerdict) {
	for _, set := range []string{setDeny, setDenyChange, setRequireApproval} {
		for _, pkg := range r.program.packages {
			for _, rule := range pkg.sets[set] {
				if pkg.covers(toolName) {
					verdicts = append(verdicts, RuleVerdict{packageName(pkg.path), set, placeOf(rule), pkg.shadow, set != setDeny, t.said[placeOf(rule)]})
				}
			}
		}
	}
	return verdicts
}

func packageName(path ast.Ref) string {
	return strings.TrimPrefix(strings.TrimPrefix(path.String(), rulesRoot.String()+"."), "data.")
}

// Coverage is that of one file of rules.
type Coverage struct {
	File           string
	Reached, Lines int
	// Missed lists lines, such as "7" or "9-12".
	Missed []string
}

// Cover adds the bundle's Rego tests to what a trace has seen, and reports on the bundle's own rules.
func (r *Rules) Cover(ctx context.Context, t *Trace) (files []Coverage, _ error) {
	_, err := r.program.runTests(ctx, t.cover)
	modules := map[string]*ast.Module{}
	for _, module := range r.program.written() {
		modules[module.Package.Location.File] = module
	}
	report := t.cover.Report(modules)
	for _, name := range sortedKeys(modules) {
		if file := report.Files[name]; file != nil {
			c := Coverage{File: name, Reached: file.CoveredLines, Lines: file.CoveredLines + file.NotCoveredLines}
			for _, missed := range file.NotCovered {
				c.Missed = append(c.Missed, strings.TrimSuffix(fmt.Sprint(missed.Start.Row, "-", missed.End.Row), fmt.Sprint("-", missed.Start.Row)))
			}
			c.Missed = slices.Compact(c.Missed)
			files = append(files, c)
		}
	}
	return files, err
}

// written returns the bundle's own modules, without those that only test.
func (p *program) written() (modules []*ast.Module) {
	for _, name := range sortedKeys(p.parsed) {
		if module := p.parsed[name]; strings.HasPrefix(name, "written ") && slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return !inTestFile(rule) }) {
			modules = append(modules, module)
		}
	}
	return modules
}
