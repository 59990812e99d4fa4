package policy

import (
	"cmp"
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
		case isSet(rule) && inTestFile(rule):
			errs = append(errs, errorAt(rule.Location, "%s belongs in a file whose name doesn't end in _test.rego", ruleName(rule)))
		case isSet(rule):
			errs = append(errs, cmp.Or(p.checkFindingType(rule), checkFindingValues(rule)))
		case inTestFile(rule) && p.usedOutsideTests(rule):
			errs = append(errs, errorAt(rule.Location, "%s is a test or in a test file, so only tests can use it", ruleName(rule)))
		case p.decidesNothing(rule):
			errs = append(errs, errorAt(rule.Location, "nothing uses %s; the gate asks only for deny, deny_change and require_approval, in packages under interlock.rules", ruleName(rule)))
		}
	}
	return errors.Join(errs...)
}

// decidesNothing reports a rule that looks like a verdict, but that only tests use.
// A library, a function or a plain constant may lie unused.
func (p *program) decidesNothing(rule *ast.Rule) bool {
	if len(rule.Head.Args) > 0 || inTestFile(rule) || p.usedOutsideTests(rule) {
		return false
	}
	verdict := slices.Contains([]string{"allow", "violation"}, ruleName(rule))
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		object, ok := term.Value.(ast.Object)
		verdict = verdict || ok && object.Get(ast.InternedTerm("id")) != nil && object.Get(ast.InternedTerm("message")) != nil
		return verdict
	})
	constant := rule.Head.RuleKind() == ast.SingleValue && rule.Body.Equal(ast.NewBody(ast.NewExpr(ast.BooleanTerm(true))))
	return verdict || !constant && rule.Module.Package.Path.HasPrefix(rulesRoot)
}

func (p *program) usedOutsideTests(rule *ast.Rule) bool {
	for user := range p.compiler.Graph.Dependents(rule) {
		if !inTestFile(user.(*ast.Rule)) {
			return true
		}
	}
	return false
}

// checkFindingValues checks at load the parts of a member that are written out.
func checkFindingValues(rule *ast.Rule) error {
	object, ok := rule.Head.Key.Value.(ast.Object)
	if !ok {
		return nil
	}
	sample := ast.NewObject(field("id", ast.StringTerm("computed")), field("message", ast.StringTerm("computed")))
	object.Foreach(func(key, value *ast.Term) {
		if key.IsGround() && ast.IsScalar(value.Value) {
			sample.Insert(key, value)
		}
	})
	if _, err := readMember(ruleName(rule), ast.NewTerm(sample)); err != nil {
		return errorAt(rule.Location, "%v", err)
	}
	return nil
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
		section := settingsRoot.Append(name)
		if !slices.ContainsFunc(read, func(path ast.Ref) bool { return path.HasPrefix(section) || section.HasPrefix(path) }) {
			errs = append(errs, written.At(text(name)).Errorf("unknown key; no rule reads %s", section))
		}
	}
	return errors.Join(errs...)
}
