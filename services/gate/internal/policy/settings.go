package policy

import (
	"encoding/json"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v3"

	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/policies"
)

// ruleSettings returns data.settings: the shipped defaults under the bundle's own.
func ruleSettings(written settings.Value) (ast.Object, error) {
	source, err := settings.Parse("builtin/data.yaml", policies.Defaults)
	if err != nil {
		return nil, err
	}
	defaults, err := yamlTerm(source.At("settings"))
	if err != nil {
		return nil, err
	}
	merged := defaults.Value.(ast.Object)
	if written.Node() == nil || written.Node().ShortTag() == "!!null" {
		return merged, nil
	}
	own, err := yamlTerm(written)
	if err != nil {
		return nil, err
	}
	return merged, own.Value.(ast.Object).Iter(func(name, section *ast.Term) error {
		if shipped := merged.Get(name); shipped != nil {
			return override(shipped.Value.(ast.Object), section, written.At(text(name)))
		}
		merged.Insert(name, section)
		return nil
	})
}

// override changes a shipped rule's settings, and only to values of the same type.
func override(shipped ast.Object, section *ast.Term, at settings.Value) error {
	own, ok := section.Value.(ast.Object)
	if !ok {
		return at.Errorf("must be a mapping, such as %s", shipped)
	}
	return own.Iter(func(key, value *ast.Term) error {
		current := shipped.Get(key)
		if current == nil {
			return at.At(text(key)).Errorf("unknown key; the keys here are %s", ast.NewArray(shipped.Keys()...))
		}
		if want := ast.ValueName(current.Value); want != ast.ValueName(value.Value) {
			return at.At(text(key)).Errorf("must be a %s", want)
		}
		shipped.Insert(key, value)
		return nil
	})
}

// text returns a string term's value, or "".
func text(term *ast.Term) string {
	if term == nil {
		return ""
	}
	s, _ := term.Value.(ast.String)
	return string(s)
}

// JSONOf gives YAML as JSON text, as exactly as settings are read. Nothing there gives "".
func JSONOf(at settings.Value) (string, error) {
	if at.Node() == nil {
		return "", nil
	}
	term, err := yamlTerm(at)
	if err != nil {
		return "", err
	}
	value, err := ast.JSON(term.Value)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

// yamlTerm keeps what a round trip through Go values would change: a date stays
// the text that was typed, and a number keeps every digit.
func yamlTerm(at settings.Value) (*ast.Term, error) {
	node := at.Node()
	if node == nil {
		return nil, at.Errorf("write this key as plain text")
	}
	switch node.Kind {
	case yaml.SequenceNode:
		items := make([]*ast.Term, len(node.Content))
		for i := range items {
			var err error
			if items[i], err = yamlTerm(at.At(i)); err != nil {
				return nil, err
			}
		}
		return ast.ArrayTerm(items...), nil
	case yaml.MappingNode:
		var entries map[string]yaml.Node
		if err := at.Decode(&entries); err != nil {
			return nil, err
		}
		object := ast.NewObject()
		for _, key := range sortedKeys(entries) {
			value, err := yamlTerm(at.At(key))
			if err != nil {
				return nil, err
			}
			object.Insert(ast.StringTerm(key), value)
		}
		return ast.NewTerm(object), nil
	}
	switch node.ShortTag() {
	case "!!null":
		return nil, at.Errorf("is empty; give it a value, or leave it out")
	case "!!bool":
		var value bool
		err := at.Decode(&value)
		return ast.BooleanTerm(value), err
	case "!!int", "!!float":
		if !json.Valid([]byte(node.Value)) { // 010, 1_000 and 0x10 are numbers only to YAML
			return nil, at.Errorf("%s is ambiguous; write a plain decimal number, or put it in quotes", node.Value)
		}
		return ast.NumberTerm(json.Number(node.Value)), nil
	default:
		return ast.StringTerm(node.Value), nil
	}
}
