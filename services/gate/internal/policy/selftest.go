package policy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const testTimeout = 5 * time.Second

func isTest(rule *ast.Rule) bool {
	return strings.HasPrefix(strings.TrimPrefix(ruleName(rule), "todo_"), "test_")
}

func inTestFile(rule *ast.Rule) bool {
	return isTest(rule) || strings.HasSuffix(rule.Location.File, "_test.rego")
}

// runTests returns how many of the bundle's own tests passed.
func (p *program) runTests(ctx context.Context, coverage topdown.QueryTracer) (int, error) {
	hasTests := false
	for rule := range p.rules() {
		hasTests = hasTests || isTest(rule)
	}
	if !hasTests {
		return 0, nil
	}
	results, err := tester.NewRunner().SetCoverageQueryTracer(coverage).SetCompiler(newCompiler()).SetStore(p.store).SetModules(p.parsed).
		RaiseBuiltinErrors(true).SetTimeout(testTimeout).RunTests(ctx, nil)
	if err != nil {
		return 0, p.explain(err)
	}
	passed := 0
	var errs []error
	// Tests finish in any order, and an error whose text changes is reported anew.
	var finished []*tester.Result
	for result := range results {
		finished = append(finished, result)
	}
	slices.SortFunc(finished, func(a, b *tester.Result) int { return a.Location.Compare(b.Location) })
	for _, result := range finished {
		switch {
		case result.Error != nil:
			errs = append(errs, errorAt(result.Location, "%s failed: %v", result.Name, result.Error))
		case result.Fail:
			errs = append(errs, errorAt(result.Location, "%s failed", result.Name))
		case !result.Skip:
			passed++
		}
	}
	return passed, errors.Join(append(errs, ctx.Err())...) // once ctx ends, tests are left out without a word
}
