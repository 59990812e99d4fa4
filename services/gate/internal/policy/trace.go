package policy

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"
)

// maxTracedCalls bounds the work on functions that each call the next several times.
const maxTracedCalls = 20_000

// tracer follows input and settings through compiled rules, to where OPA's type
// checker loses them: into functions, through object.get, and under other names.
// Where it loses a value too, it reports nothing.
type tracer struct {
	*program
	tool    string
	input   *shape
	results map[*ast.Rule]shapes
	calls   int
	at      *ast.Location
}

// scope holds a rule's variables. The compiler has given each a name of its own,
// and has put the expression that binds one before those that use it.
type scope map[ast.Var]shapes

// rule returns what one definition of a rule or a function yields.
func (t *tracer) rule(rule *ast.Rule, args []shapes) shapes {
	if result, done := t.results[rule]; done {
		return result
	}
	defer func(caller *ast.Location) { t.at = caller }(t.at)
	var results []shapes
	for branch := rule; branch != nil; branch = branch.Else {
		if onlyForAnotherTool(branch, t.tool) {
			continue
		}
		t.at = branch.Location
		vars := scope{}
		for i, arg := range branch.Head.Args[:min(len(args), len(branch.Head.Args))] {
			t.match(vars, arg, args[i])
		}
		t.body(vars, branch.Body)
		if branch.Head.RuleKind() == ast.MultiValue {
			results = append(results, shapes{{kind: "set", items: t.term(vars, branch.Head.Key)}})
		} else {
			results = append(results, t.term(vars, branch.Head.Value))
		}
	}
	if len(rule.Head.Args) == 0 {
		t.results[rule] = union(results...)
	}
	return union(results...)
}

func (t *tracer) body(vars scope, body ast.Body) {
	for _, expr := range body {
		if expr.Location != nil {
			t.at = expr.Location
		}
		if len(expr.With) > 0 {
			t.failf("with is for tests only: what it puts in place is not checked; pass the value to a function instead")
		}
		switch terms := expr.Terms.(type) {
		case *ast.Term:
			t.term(vars, terms)
		case []*ast.Term:
			t.call(vars, expr)
		case *ast.Every:
			t.match(vars, terms.Value, t.term(vars, terms.Domain).members())
			t.body(vars, terms.Body)
		case *ast.Not:
			t.body(vars, terms.Body)
		case *ast.LogicalAnd:
			t.body(vars, slices.Concat(terms.Lhs, terms.Rhs))
		case *ast.LogicalOr:
			t.body(vars, slices.Concat(terms.Lhs, terms.Rhs))
		}
	}
}

func (t *tracer) call(vars scope, expr *ast.Expr) {
	operands := expr.Operands()
	if expr.IsEquality() {
		a, b := t.term(vars, operands[0]), t.term(vars, operands[1])
		t.match(vars, operands[0], b)
		t.match(vars, operands[1], a)
		return
	}
	args := make([]shapes, t.compiler.GetArity(expr.Operator()))
	for i := range args {
		args[i] = t.term(vars, operands[i])
	}
	result := anything()
	if functions := t.compiler.GetRulesExact(expr.Operator()); len(functions) == 0 {
		result = t.builtin(expr.Operator().String(), args)
	} else if t.calls++; t.calls <= maxTracedCalls {
		result = t.rules(functions, args)
	} else {
		t.failf("the rules make more than %d function calls, which is too many to check", maxTracedCalls)
	}
	if len(operands) > len(args) {
		t.match(vars, operands[len(args)], result)
	}
}

func (t *tracer) rules(rules []*ast.Rule, args []shapes) shapes {
	var results []shapes
	for _, rule := range rules {
		results = append(results, t.rule(rule, args))
	}
	return union(results...)
}

func (t *tracer) builtin(name string, args []shapes) shapes {
	switch name {
	case "object.get":
		return t.lookup(args[0], args[1], args[2])
	case "sort", "array.reverse", "array.slice":
		return shapes{{kind: "array", items: args[0].members()}}
	case "or", "and":
		return shapes{{kind: "set", items: union(args...).members()}}
	case "array.concat":
		return shapes{{kind: "array", items: union(args...).members()}}
	case "equal", "neq":
		t.compare(args[0], args[1])
	case "internal.member_2":
		t.checkIsList(args[1])
		t.compare(args[0], args[1].members())
	case "lt", "lte", "gt", "gte":
		t.checkOrder(args[0], args[1])
	}
	if builtin := ast.BuiltinMap[name]; builtin != nil {
		switch builtin.Decl.Result().(type) {
		case types.Number:
			return shapes{{kind: "number"}}
		case types.String:
			return shapes{{kind: "string"}}
		}
	}
	return anything()
}

// lookup is object.get, whose key may be a path.
func (t *tracer) lookup(value, key, fallback shapes) shapes {
	path := key
	if key.only().kind == "array" {
		path = key.only().items
	} else if len(key) != 1 {
		path = anything()
	}
	for _, step := range path {
		if step.text == nil {
			value = union(value.members(), anything())
			continue
		}
		var lacking *shape
		value, lacking = value.field(*step.text)
		place := fmt.Sprint(t.at, *step.text)
		if _, seen := t.mistakes.lookups[place]; lacking == nil && len(value) > 0 {
			t.mistakes.lookups[place] = nil
		} else if !seen && lacking != nil && lacking.isInput {
			t.mistakes.lookups[place] = errorAt(t.at, "%s", noSuchField(lacking, *step.text))
		}
	}
	if len(value) == 0 {
		return union(fallback, anything())
	}
	return value
}

// match binds the new variables of a pattern, and compares the rest of it.
func (t *tracer) match(vars scope, pattern *ast.Term, value shapes) {
	switch v := pattern.Value.(type) {
	case ast.Var:
		if _, bound := vars[v]; !bound {
			vars[v] = value
			return
		}
	case ast.Object:
		v.Foreach(func(key, inner *ast.Term) { t.match(vars, inner, t.step(vars, value, key)) })
		return
	case *ast.Array:
		v.Foreach(func(inner *ast.Term) { t.match(vars, inner, value.element()) })
		return
	}
	t.compare(t.term(vars, pattern), value)
}

func (t *tracer) term(vars scope, term *ast.Term) shapes {
	out := &shape{kind: ast.ValueName(term.Value)}
	collect := func(item *ast.Term) { out.items = append(out.items, t.term(vars, item)...) }
	switch v := term.Value.(type) {
	case ast.Var:
		return t.ref(vars, ast.Ref{term})
	case ast.Ref:
		return t.ref(vars, v)
	case ast.String:
		out.text = new(string(v))
	case ast.Number, ast.Boolean, ast.Null:
	case *ast.Array:
		v.Foreach(collect)
	case ast.Set:
		v.Foreach(collect)
	case ast.Object:
		out.fields = map[string]shapes{}
		v.Foreach(func(key, inner *ast.Term) {
			t.term(vars, key)
			out.fields[text(key)] = union(out.fields[text(key)], t.term(vars, inner))
		})
	case *ast.ArrayComprehension:
		t.body(vars, v.Body)
		out.kind, out.items = "array", t.term(vars, v.Term)
	case *ast.SetComprehension:
		t.body(vars, v.Body)
		out.kind, out.items = "set", t.term(vars, v.Term)
	case *ast.ObjectComprehension:
		t.body(vars, v.Body)
		t.term(vars, v.Key)
		out.kind, out.items = "object", t.term(vars, v.Value)
	default:
		return anything()
	}
	return shapes{out}
}

func (t *tracer) ref(vars scope, ref ast.Ref) shapes {
	value, rest := anything(), ref[1:]
	switch name, _ := ref[0].Value.(ast.Var); {
	case ref.HasPrefix(ast.InputRootRef):
		value = shapes{t.input}
	case ref.HasPrefix(settingsRoot):
		value, rest = shapes{t.settings}, ref[len(settingsRoot):]
	case ref.HasPrefix(ast.DefaultRootRef):
		value, rest = t.document(ref)
	case vars[name] != nil:
		value = vars[name]
	}
	for _, key := range rest {
		value = t.step(vars, value, key)
	}
	return value
}

// document evaluates the rules that a reference leads to, and returns what is left of it.
func (t *tracer) document(ref ast.Ref) (shapes, ast.Ref) {
	rules := t.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})
	rules = slices.DeleteFunc(rules, func(rule *ast.Rule) bool { return len(rule.Head.Args) > 0 })
	value := t.rules(rules, nil)
	if len(rules) == 0 {
		return anything(), nil
	}
	path := rules[0].Ref()
	if !path.IsGround() || !ref.HasPrefix(path) || slices.ContainsFunc(rules, func(rule *ast.Rule) bool { return !rule.Ref().Equal(path) }) {
		return anything(), nil
	}
	return value, ref[len(path):]
}

// step is value[key].
func (t *tracer) step(vars scope, value shapes, key *ast.Term) shapes {
	keys := t.term(vars, key)
	if value.only().kind == "set" {
		t.match(vars, key, value.members())
		return value.members()
	}
	if value.only().isSetting() {
		t.checkIsList(value)
	}
	if keys.only().kind == "number" {
		return value.element()
	}
	if keys.only().text == nil {
		return value.members()
	}
	found, lacking := value.field(*keys.only().text)
	if lacking != nil {
		t.failf("%s", noSuchField(lacking, *keys.only().text))
	}
	return found
}
