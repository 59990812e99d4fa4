package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/interlock/interlock/internal/settings"
)

// checkNames finds sets that are misspelt or misshapen.
func (p *program) checkNames() error {
	var errs []error
	for rule := range p.rules() {
		switch {
		case isSet(rule) && (rule.Head.RuleKind() != ast.MultiValue || len(rule.Head.Ref()) > 1):
			errs = append(errs, errorAt(rule.Location, `write %s contains {"id": ..., "message": ...} if { ... }`, ruleName(rule)))
		case isSet(rule):
			errs = append(errs, p.checkFindingType(rule))
		case rule.Module.Package.Path.HasPrefix(rulesRoot) && p.decidesNothing(rule):
			errs = append(errs, errorAt(rule.Location, "nothing uses %s; the gate asks only for deny, deny_change and require_approval", ruleName(rule)))
		}
	}
	return errors.Join(errs...)
}

// decidesNothing reports a rule that looks like a verdict, but that only tests use.
func (p *program) decidesNothing(rule *ast.Rule) bool {
	constant := rule.Head.RuleKind() == ast.SingleValue && rule.Body.Equal(ast.NewBody(ast.NewExpr(ast.BooleanTerm(true))))
	if constant || len(rule.Head.Args) > 0 || inTestFile(rule) {
		return false
	}
	for user := range p.compiler.Graph.Dependents(rule) {
		if !inTestFile(user.(*ast.Rule)) {
			return false
		}
	}
	return true
}

func (p *program) checkFindingType(rule *ast.Rule) error {
	set, _ := p.compiler.TypeEnv.GetByRef(rule.Ref()).(*types.Set)
	if set == nil {
		return nil
	}
	choices, several := set.Of().(types.Any)
	if !several {
		choices = types.Any{set.Of()}
	}
	for _, choice := range choices {
		if object, ok := choice.(*types.Object); !ok || object.Select("id") == nil || object.Select("message") == nil {
			return errorAt(rule.Location, `each member of %s must be {"id": ..., "message": ...}`, ruleName(rule))
		}
		for _, key := range choice.(*types.Object).Keys() {
			if err := checkMemberKey(ruleName(rule), fmt.Sprint(key)); err != nil {
				return errorAt(rule.Location, "%v", err)
			}
		}
	}
	return nil
}

// checkData finds references to data that isn't there, and settings that nothing reads.
func (p *program) checkData(written settings.Value) error {
	var errs []error
	var read []ast.Ref
	for rule := range p.rules() {
		if inTestFile(rule) {
			continue
		}
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			if !ref.HasPrefix(ast.DefaultRootRef) {
				return false
			}
			path := ref.GroundPrefix()
			read = append(read, path)
			if _, err := p.data.Find(path[1:]); err != nil && len(p.compiler.GetRules(path)) == 0 {
				errs = append(errs, errorAt(rule.Location, "%s is neither a rule nor under settings in %s", path, dataFile))
			}
			return false
		})
	}
	for _, name := range p.data.Get(ast.StringTerm("settings")).Value.(ast.Object).Keys() {
		section := ast.DefaultRootRef.Append(ast.StringTerm("settings")).Append(name)
		if !slices.ContainsFunc(read, func(path ast.Ref) bool { return path.HasPrefix(section) || section.HasPrefix(path) }) {
			errs = append(errs, written.At(text(name)).Errorf("unknown key; no rule reads %s", section))
		}
	}
	return errors.Join(errs...)
}
