package policy

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// shape is what is known at load about a value that a rule will meet.
type shape struct {
	kind   string            // as ast.ValueName gives it; "" where nothing is known
	fields map[string]shapes // of an object
	items  shapes            // of an array or a set
	text   *string           // of a string that is known in full

	// name is the place in input or data.settings. Values that a rule builds have none.
	name    string
	isInput bool
	// choices, if not nil, holds every value that this string can have.
	choices []string
	// read notes that some rule looks at this part of the input.
	read bool
}

func (s *shape) isSetting() bool { return s.name != "" && !s.isInput }

func (s *shape) isScalar() bool {
	return s.kind == "string" || s.kind == "number" || s.kind == "boolean"
}

// shapes lists what a value may be.
type shapes []*shape

func anything() shapes { return shapes{{}} }

func union(lists ...shapes) shapes {
	seen := map[*shape]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(s *shape) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

// inputShape follows a schema. choices is keyed by the names of places.
func inputShape(name string, s schema, choices map[string][]string) *shape {
	out := &shape{name: name, isInput: true, choices: choices[name], fields: map[string]shapes{}}
	if out.kind, _ = s["type"].(string); out.kind == "integer" {
		out.kind = "number"
	}
	properties, _ := s["properties"].(schema)
	for key, property := range properties {
		inner, _ := property.(schema)
		out.fields[key] = shapes{inputShape(name+"."+key, inner, choices)}
	}
	if items, ok := s["items"].(schema); ok {
		out.items = shapes{inputShape(name+"[_]", items, choices)}
	}
	return out
}

func dataShape(name string, value ast.Value) *shape {
	out := &shape{name: name, kind: ast.ValueName(value)}
	switch v := value.(type) {
	case ast.String:
		out.text = new(string(v))
	case *ast.Array:
		v.Foreach(func(item *ast.Term) { out.items = append(out.items, dataShape(name+"[_]", item.Value)) })
	case ast.Object:
		out.fields = map[string]shapes{}
		v.Foreach(func(key, inner *ast.Term) { out.fields[text(key)] = shapes{dataShape(name+"."+text(key), inner.Value)} })
	}
	return out
}

// members returns what iterating over a value yields.
func (list shapes) members() shapes {
	var found []shapes
	for _, s := range list {
		if s.kind == "" {
			found = append(found, shapes{s})
		}
		found = append(found, s.items)
		for _, key := range sortedKeys(s.fields) {
			found = append(found, s.fields[key])
		}
	}
	return union(found...).markRead()
}

// element returns what stands at one position of a list. Positions aren't
// tracked, so where the members differ it could be anything.
func (list shapes) element() shapes {
	members := list.members()
	if len(members) > 1 {
		return union(members, anything())
	}
	return members
}

// field looks a key up. lacking is set if the key is certainly not there.
func (list shapes) field(key string) (_ shapes, lacking *shape) {
	var found []shapes
	for _, s := range list {
		switch {
		case s.fields[key] != nil:
			found = append(found, s.fields[key])
		case s.name != "" && s.kind != "":
			lacking = s
		default:
			found = append(found, anything())
		}
	}
	if len(found) > 0 {
		lacking = nil
	}
	return union(found...).markRead(), lacking
}

func (list shapes) markRead() shapes {
	for _, s := range list {
		s.read = true
	}
	return list
}

// only returns the shape of a value that has just one.
func (list shapes) only() *shape {
	if len(list) != 1 {
		return &shape{}
	}
	return list[0]
}

// demand checks that a value has every part that the rules read. An adapter of
// another release may leave one out, which would silence the rule.
func (s *shape) demand(term *ast.Term, built *needs) error {
	switch {
	case !s.read, s.kind == "" && term != nil:
		return nil
	case term == nil || ast.ValueName(term.Value) != s.kind:
		return fmt.Errorf("a rule reads %s, but the adapter gave no %s there", s.name, s.kind)
	}
	for key, inner := range s.fields {
		if !inner.only().read || built.at(key) == nil {
			continue
		}
		if err := inner.only().demand(term.Get(ast.StringTerm(key)), built.at(key)); err != nil {
			return err
		}
	}
	if list, ok := term.Value.(*ast.Array); ok {
		return list.Iter(func(item *ast.Term) error { return s.items.only().demand(item, everything) })
	}
	return nil
}
