package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

// stage is one of the two moments at which rules are asked.
type stage struct {
	sets        []string
	withPreview bool
}

func stagesOf(row tool.Row) []stage {
	stages := []stage{{sets: []string{setDeny}}}
	if row.Effect == tool.Mutate {
		stages = append(stages, stage{[]string{setDenyChange, setRequireApproval}, true})
	}
	return stages
}

// checkTypes checks each rule against the input of every tool that it can be
// asked about. So a field that one of those tools lacks is an error, instead of
// a rule that is silent for it.
func (p *program) checkTypes() error {
	var errs []error
	reported := map[string]bool{}
	asked := map[*ast.Rule]bool{}
	for _, row := range table.Rows() {
		for _, s := range stagesOf(row) {
			rules := p.rulesAsked(row, s)
			for _, rule := range rules {
				asked[rule] = true
			}
			problems, err := typeErrors(rules, row, s)
			errs = append(errs, err)
			for _, problem := range problems {
				if place := problem.Location.String(); !reported[place] {
					reported[place] = true
					errs = append(errs, errorAt(problem.Location, "%s (in the input that %s gets for %s; custom.tools in the package's METADATA narrows the tools)",
						p.describe(problem), strings.Join(s.sets, " or "), row.Name))
				}
			}
		}
	}
	for rule := range p.rules() {
		if isSet(rule) && !asked[rule] {
			errs = append(errs, errorAt(rule.Location, "this %s can never fire: check its input.tool against custom.tools, and that only deny is used for Read tools", ruleName(rule)))
		}
	}
	return errors.Join(errs...)
}

func typeErrors(rules []*ast.Rule, row tool.Row, s stage) (ast.Errors, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	input, err := inputSchema(row, s.withPreview)
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", row.Name, err)
	}
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, input)
	return newCompiler().WithSchemas(schemas).PassesTypeCheckRules(rules), nil
}

// rulesAsked returns the rules that a stage can reach, each after those that it uses.
func (p *program) rulesAsked(row tool.Row, s stage) []*ast.Rule {
	var order []*ast.Rule
	seen := map[*ast.Rule]bool{}
	var visit func(*ast.Rule)
	visit = func(rule *ast.Rule) {
		if seen[rule] || isSet(rule) && onlyForAnotherTool(rule, row.Name) {
			return
		}
		seen[rule] = true
		for used := range p.compiler.Graph.Dependencies(rule) {
			visit(used.(*ast.Rule))
		}
		order = append(order, rule)
	}
	for _, pkg := range p.packages {
		for _, set := range s.sets {
			for _, rule := range pkg.sets[set] {
				if pkg.covers(row.Name) {
					visit(rule)
				}
			}
		}
	}
	return order
}

var inputTool = ast.MustParseTerm("input.tool")

// onlyForAnotherTool recognises a rule with the condition input.tool == "another".
func onlyForAnotherTool(rule *ast.Rule, toolName string) bool {
	return slices.ContainsFunc(rule.Body, func(expr *ast.Expr) bool {
		if expr.Negated || len(expr.With) > 0 || !expr.IsEquality() {
			return false
		}
		a, b := expr.Operand(0), expr.Operand(1)
		if b.Equal(inputTool) {
			a, b = b, a
		}
		_, known := table.Lookup(text(b)) // a misspelt name is left for the tracer to report
		return a.Equal(inputTool) && known && text(b) != toolName
	})
}
