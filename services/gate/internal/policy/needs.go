package policy

import "github.com/open-policy-agent/opa/v1/ast"

// needs is the part of a value that rules can see. Only that part is built.
//
// It errs on the side of more: a path counts as a whole from its first step that
// is not a constant name, and wherever it ends.
type needs struct {
	whole  bool
	fields map[string]*needs
}

// at returns nil for a field that no rule can see.
func (n *needs) at(name string) *needs {
	if n.whole {
		return n
	}
	return n.fields[name]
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
		n.addTerms(rule)
		visit(rule.Else)
		for used := range graph.Dependencies(rule) {
			visit(used.(*ast.Rule))
		}
	}
	for _, rule := range rules {
		visit(rule)
	}
}

func (n *needs) addTerms(within any) {
	ast.WalkTerms(within, func(term *ast.Term) (skipInside bool) {
		path, isPath := term.Value.(ast.Ref)
		if !isPath {
			path = ast.Ref{term}
		}
		if !path[0].Equal(ast.InputRootDocument) {
			return false
		}
		n.addPath(path[1:])
		for _, step := range path[1:] {
			n.addTerms(step)
		}
		return true
	})
}

func (n *needs) addPath(path ast.Ref) {
	for _, step := range path {
		name, constant := step.Value.(ast.String)
		if !constant {
			break
		}
		if n.fields == nil {
			n.fields = map[string]*needs{}
		}
		if n.fields[string(name)] == nil {
			n.fields[string(name)] = &needs{}
		}
		n = n.fields[string(name)]
	}
	n.whole = true
}
