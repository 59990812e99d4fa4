package policy

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// needs is the part of a value that rules can see. Only that part is built.
//
// It errs on the side of more: a path counts as a whole from its first step that
// is not a constant name, and wherever it ends.
type needs struct {
	name  string
	whole bool
	// counted means that rules only take its length, so any value of that length will do.
	counted bool
	fields  []*needs // by name
}

// at returns nil for a field that no rule can see.
func (n *needs) at(name string) *needs {
	if n.whole || n.counted {
		return everything
	}
	for _, field := range n.fields {
		if field.name == name {
			return field
		}
	}
	return nil
}

// addRules takes in all that the rules, and whatever they use, say about input.
func (n *needs) addRules(graph *ast.Graph, rules []*ast.Rule) {
	seen := map[*ast.Rule]bool{}
	var visit func(*ast.Rule)
	visit = func(rule *ast.Rule) {
		if rule == nil || seen[rule] {
			return
		}
		seen[rule] = true
		n.addTerms(rule, onlyCounted(rule))
		visit(rule.Else)
		for used := range graph.Dependencies(rule) {
			visit(used.(*ast.Rule))
		}
	}
	for _, rule := range rules {
		visit(rule)
	}
}

func (n *needs) addTerms(within any, counted map[*ast.Term]bool) {
	ast.WalkTerms(within, func(term *ast.Term) (skipInside bool) {
		path, isPath := term.Value.(ast.Ref)
		if !isPath {
			path = ast.Ref{term}
		}
		if !path[0].Equal(ast.InputRootDocument) {
			return false
		}
		n.addPath(path[1:], counted[term])
		for _, step := range path[1:] {
			n.addTerms(step, nil)
		}
		return true
	})
}

func (n *needs) addPath(path ast.Ref, counted bool) {
	for _, step := range path {
		name, constant := step.Value.(ast.String)
		if !constant || n.whole || n.counted {
			counted = false
			break
		}
		if n.at(string(name)) == nil {
			n.fields = append(n.fields, &needs{name: string(name)})
			slices.SortFunc(n.fields, func(a, b *needs) int { return strings.Compare(a.name, b.name) })
		}
		n = n.at(string(name))
	}
	n.counted = counted && !n.whole && n.fields == nil
	n.whole, n.fields = !n.counted, nil
}

// onlyCounted finds each x in count(x). The compiler has made of that "v = x; count(v)", with no other use of v.
func onlyCounted(rule *ast.Rule) map[*ast.Term]bool {
	uses := map[ast.Var]int{}
	ast.WalkVars(rule, func(v ast.Var) bool { uses[v]++; return false })
	counted := map[*ast.Term]bool{}
	for i := 1; i < len(rule.Body); i++ {
		binding, call := rule.Body[i-1], rule.Body[i]
		if !binding.IsEquality() || binding.Negated || !call.IsCall() || !call.Operator().Equal(ast.Count.Ref()) {
			continue
		}
		if v, ok := binding.Operand(0).Value.(ast.Var); ok && v.IsGenerated() && uses[v] == 2 && call.Operand(0).Equal(binding.Operand(0)) {
			counted[binding.Operand(1)] = true
		}
	}
	return counted
}
