package policy

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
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
	program         *program
	questions       map[questionKey]*question
	// watched holds the tools whose calls some rule reads back as activity.
	watched map[string]bool
}

type questionKey struct {
	tool                string
	withPreview, shadow bool
}

// question is all that is asked at one stage of a call.
type question struct {
	queries []*query
	// preview marks the parts of input.preview that the rules read.
	preview *shape
}

// ruleSet is one package's deny, deny_change or require_approval.
type ruleSet struct {
	name  string
	path  ast.Ref
	rules []*ast.Rule
	needs needs
}

// Judgement is what the rules said.
type Judgement struct {
	Denials, Approvals []*gatev1.Finding
	// Approvers is the most distinct people that any of Approvals asks for, or 0 if none says.
	Approvers int
	// ExcludeOriginator means that whoever opened the session can't be one of them.
	ExcludeOriginator bool
	// Shadow holds what rules on trial said. It is recorded and not enforced.
	Shadow []*gatev1.Finding
}

// Judges reports whether any enforced rule sees a tool's requests.
func (r *Rules) Judges(toolName string) bool { return r.questions[questionKey{tool: toolName}] != nil }

// Judge asks deny about a request or, where in has a preview, deny_change and
// require_approval about the change. An error must be taken as a denial.
func (b *Bundle) Judge(in Input, timeout time.Duration) (Judgement, error) {
	var j Judgement
	enforced := b.questions[questionKey{in.Row.Name, in.Preview != nil, false}]
	shadow := b.questions[questionKey{in.Row.Name, in.Preview != nil, true}]
	err := b.run(enforced, in, timeout, func(set string, m member) {
		if set == setRequireApproval {
			j.Approvals, j.Approvers = append(j.Approvals, m.finding), max(j.Approvers, m.approvers)
			j.ExcludeOriginator = j.ExcludeOriginator || m.excludeOriginator
		} else {
			j.Denials = append(j.Denials, m.finding)
		}
	})
	record := func(_ string, m member) {
		m.finding.Shadow = true
		j.Shadow = append(j.Shadow, m.finding)
	}
	if err := b.run(shadow, in, timeout, record); err != nil {
		record("", member{finding: &gatev1.Finding{Id: "shadow_error", Message: err.Error()}})
	}
	return j, err
}

func (p *program) prepare(ctx context.Context) (*Rules, error) {
	rules := &Rules{program: p, Packages: len(p.packages), questions: map[questionKey]*question{}}
	p.queries = map[string]*query{}
	for _, row := range table.Rows() {
		for _, s := range stagesOf(row) {
			for _, shadow := range []bool{false, true} {
				key := questionKey{row.Name, s.withPreview, shadow}
				var err error
				if rules.questions[key], err = p.prepareQuestion(ctx, row, s, shadow); err != nil {
					return nil, p.explain(err)
				}
			}
		}
	}
	rules.watched = p.watchedTools()
	return rules, nil
}

// watchedTools knows that a shipped rule looks back only on the tools that it is for.
func (p *program) watchedTools() map[string]bool {
	watched := map[string]bool{}
	for _, pkg := range p.packages {
		var n needs
		if n.addRules(p.compiler.Graph, slices.Concat(pkg.sets[setDenyChange], pkg.sets[setRequireApproval])); !looksBack(n.at("activity")) {
			continue
		}
		rows := table.Rows()
		if pkg.path.HasPrefix(builtinRoot) {
			rows = pkg.tools
		}
		for _, row := range rows {
			watched[row.Name] = true
		}
	}
	return watched
}

// prepareQuestion returns nil where there is nothing to ask.
func (p *program) prepareQuestion(ctx context.Context, row tool.Row, s stage, shadow bool) (*question, error) {
	var rules []*ast.Rule
	var groups [][]ruleSet
	for _, pkg := range p.packages {
		for _, name := range s.sets {
			if pkg.shadow != shadow || !pkg.covers(row.Name) || len(pkg.sets[name]) == 0 {
				continue
			}
			set := ruleSet{name: name, path: pkg.path.Append(ast.StringTerm(name)), rules: pkg.sets[name]}
			set.needs.addRules(p.compiler.Graph, set.rules)
			rules = append(rules, set.rules...)
			if i := slices.IndexFunc(groups, func(group []ruleSet) bool { return reflect.DeepEqual(group[0].needs, set.needs) }); i >= 0 {
				groups[i] = append(groups[i], set)
			} else {
				groups = append(groups, []ruleSet{set})
			}
		}
	}
	if rules == nil {
		return nil, nil
	}
	schema, err := inputSchema(row, s.withPreview)
	if err != nil {
		return nil, err
	}
	t := &tracer{program: p, tool: row.Name, input: inputShape("input", schema, p.choices), results: map[*ast.Rule]shapes{}}
	t.rules(rules, nil)
	out := &question{preview: t.input.fields["preview"].only()}
	for _, group := range groups {
		q, err := p.queryFor(ctx, group)
		if err != nil {
			return nil, err
		}
		out.queries = append(out.queries, q)
	}
	return out, nil
}

// queryFor lets tools share the query for the same sets, and so its memory.
func (p *program) queryFor(ctx context.Context, sets []ruleSet) (_ *query, err error) {
	var key strings.Builder
	for _, set := range sets {
		key.WriteString(set.path.String() + "\n")
	}
	if p.queries[key.String()] == nil {
		p.queries[key.String()], err = p.newQuery(ctx, sets)
	}
	return p.queries[key.String()], err
}

func (b *Bundle) run(asked *question, in Input, timeout time.Duration, found func(set string, m member)) error {
	if asked == nil {
		return nil
	}
	cancel := topdown.NewCancel()
	defer time.AfterFunc(timeout, cancel.Cancel).Stop()
	for _, q := range asked.queries {
		input, err := b.inputValue(in, &q.needs)
		if n := q.needs.at("preview"); err == nil && n != nil && in.Preview != nil {
			err = asked.preview.demand(input.Get(ast.InternedTerm("preview")), n)
		}
		if err != nil {
			return err
		}
		sets, err := q.ask(input, cancel, in.Trace)
		if cancel.Cancelled() {
			return fmt.Errorf("the rules took more than %s", timeout)
		}
		if err == nil {
			err = q.eachMember(sets, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
