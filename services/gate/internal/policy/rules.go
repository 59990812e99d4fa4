package policy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

// Rules is a bundle's Rego, prepared so that a call pays only for the packages
// that name its tool.
type Rules struct {
	// Packages and Tests count the rule packages, and the tests that passed.
	Packages, Tests int
	queries         map[queryKey]*query
}

type queryKey struct {
	tool                string
	withPreview, shadow bool
}

// query asks for a list of sets; names says which set stands at each position.
type query struct {
	prepared rego.PreparedEvalQuery
	names    []string
	// preview marks the parts of input.preview that the rules read.
	preview *shape
}

// Judgement is what the rules said.
type Judgement struct {
	Denials, Approvals []*gatev1.Finding
	// Approvers is the most distinct people that any of Approvals asks for, or 0 if none says.
	Approvers int
	// Shadow holds what rules on trial said. It is recorded and not enforced.
	Shadow []*gatev1.Finding
}

// Judges reports whether any enforced rule sees a tool's requests.
func (r *Rules) Judges(toolName string) bool { return r.queries[queryKey{tool: toolName}] != nil }

// Judge asks deny about a request or, where in has a preview, deny_change and
// require_approval about the change. An error must be taken as a denial.
func (b *Bundle) Judge(in Input, timeout time.Duration) (Judgement, error) {
	var j Judgement
	enforced := b.queries[queryKey{in.Row.Name, in.Preview != nil, false}]
	shadow := b.queries[queryKey{in.Row.Name, in.Preview != nil, true}]
	if enforced == nil && shadow == nil {
		return j, nil
	}
	input, err := b.inputValue(in)
	if err != nil {
		return j, err
	}
	err = enforced.run(input, timeout, func(set string, m member) {
		if set == setRequireApproval {
			j.Approvals, j.Approvers = append(j.Approvals, m.finding), max(j.Approvers, m.approvers)
		} else {
			j.Denials = append(j.Denials, m.finding)
		}
	})
	record := func(_ string, m member) {
		m.finding.Shadow = true
		j.Shadow = append(j.Shadow, m.finding)
	}
	if err := shadow.run(input, timeout, record); err != nil {
		record("", member{finding: &gatev1.Finding{Id: "shadow_error", Message: err.Error()}})
	}
	return j, err
}

func (p *program) prepare(ctx context.Context) (*Rules, error) {
	rules := &Rules{Packages: len(p.packages), queries: map[queryKey]*query{}}
	for _, row := range table.Rows() {
		for _, s := range stagesOf(row) {
			for _, shadow := range []bool{false, true} {
				key := queryKey{row.Name, s.withPreview, shadow}
				var err error
				if rules.queries[key], err = p.prepareQuery(ctx, row, s, shadow); err != nil {
					return nil, p.explain(err)
				}
			}
		}
	}
	return rules, nil
}

// prepareQuery returns nil where there is nothing to ask.
func (p *program) prepareQuery(ctx context.Context, row tool.Row, s stage, shadow bool) (*query, error) {
	q := &query{}
	var sets []*ast.Term
	var rules []*ast.Rule
	for _, pkg := range p.packages {
		for _, name := range s.sets {
			if pkg.shadow == shadow && pkg.covers(row.Name) && len(pkg.sets[name]) > 0 {
				sets = append(sets, ast.NewTerm(pkg.path.Append(ast.StringTerm(name))))
				q.names, rules = append(q.names, name), append(rules, pkg.sets[name]...)
			}
		}
	}
	if sets == nil {
		return nil, nil
	}
	schema, err := inputSchema(row, s.withPreview)
	if err != nil {
		return nil, err
	}
	t := &tracer{program: p, tool: row.Name, input: inputShape("input", schema, p.choices), results: map[*ast.Rule]shapes{}}
	t.rules(rules, nil)
	q.preview = t.input.fields["preview"].only()
	q.prepared, err = rego.New(
		rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.ArrayTerm(sets...)))),
		rego.Compiler(p.compiler),
		rego.Store(p.store),
		rego.StrictBuiltinErrors(true),
		rego.GenerateJSON(func(term *ast.Term, _ *rego.EvalContext) (any, error) { return term.Value, nil }),
	).PrepareForEval(ctx)
	return q, err
}

func (q *query) run(input ast.Object, timeout time.Duration, found func(set string, m member)) error {
	if q == nil {
		return nil
	}
	if err := q.preview.demand(input.Get(ast.InternedTerm("preview"))); err != nil {
		return err
	}
	// Given a context that can end, OPA would start a goroutine to watch it.
	cancel := topdown.NewCancel()
	defer time.AfterFunc(timeout, cancel.Cancel).Stop()
	results, err := q.prepared.Eval(context.Background(), rego.EvalParsedInput(input), rego.EvalMetrics(metrics.NoOp()), rego.EvalExternalCancel(cancel))
	switch {
	case cancel.Cancelled():
		return fmt.Errorf("the rules took more than %s", timeout)
	case err != nil:
		return err
	case len(results) != 1:
		return errors.New("the rules gave no result")
	}
	sets := results[0].Expressions[0].Value.(*ast.Array)
	for i, name := range q.names {
		for _, term := range sets.Elem(i).Value.(ast.Set).Slice() {
			m, err := readMember(name, term)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			found(name, m)
		}
	}
	return nil
}
