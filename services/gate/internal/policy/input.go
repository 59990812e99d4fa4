package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

// Input is what rules see. inputSchema and inputValue below must agree.
type Input struct {
	Row       tool.Row
	Args      proto.Message
	Principal identity.Principal
	Component string
	Reason    string
	Now       time.Time
	// Preview is set when the change is judged, and nil when the request is.
	Preview *adapterv1.Preview
}

type schema = map[string]any

func inputSchema(row tool.Row, withPreview bool) (schema, error) {
	encoded, err := table.RegoSchemas(row.Name)
	if err != nil {
		return nil, err
	}
	var parts struct{ Args, State, Facts schema }
	if err := json.Unmarshal(encoded, &parts); err != nil {
		return nil, err
	}
	object := func(properties schema) schema { return schema{"type": "object", "properties": properties} }
	list := func(items schema) schema { return schema{"type": "array", "items": items} }
	str := schema{"type": "string"}
	properties := schema{
		"tool": str, "effect": str, "args": parts.Args, "principal": str, "groups": list(str), "roles": list(str),
		"component": str, "zone": str, "reason": str, "now": schema{"type": "integer"},
	}
	if withPreview {
		properties["preview"] = object(schema{
			"targets": list(object(schema{"namespace": str, "kind": str, "name": str})),
			"before":  parts.State, "after": parts.State, "facts": parts.Facts,
			"classes": list(str), "irreversible": schema{"type": "boolean"},
		})
	}
	return object(properties), nil
}

func (b *Bundle) inputValue(in Input) (ast.Object, error) {
	args, err := jsonTerm(tool.Complete(in.Args))
	if err != nil {
		return nil, err
	}
	input := ast.NewObject(
		field("tool", ast.StringTerm(in.Row.Name)),
		field("effect", ast.StringTerm(in.Row.Effect.String())),
		field("args", args),
		field("principal", ast.StringTerm(in.Principal.Name)),
		field("groups", listTerm(in.Principal.Groups, ast.StringTerm)),
		field("roles", listTerm(b.Roles(in.Principal), ast.StringTerm)),
		field("component", ast.StringTerm(in.Component)),
		field("zone", ast.StringTerm(b.Zone(in.Component).Name)),
		field("reason", ast.StringTerm(in.Reason)),
		field("now", ast.NumberTerm(json.Number(strconv.FormatInt(in.Now.UnixNano(), 10)))),
	)
	if in.Preview == nil {
		return input, nil
	}
	preview, err := previewTerm(in.Preview)
	if err != nil {
		return nil, fmt.Errorf("the preview: %w", err)
	}
	input.Insert(ast.InternedTerm("preview"), preview)
	return input, nil
}

func previewTerm(p *adapterv1.Preview) (*ast.Term, error) {
	before, beforeErr := jsonTerm(p.GetBeforeJson())
	after, afterErr := jsonTerm(cmp.Or(p.GetAfterJson(), "{}"))
	facts, factsErr := jsonTerm(p.GetFactsJson())
	if err := errors.Join(beforeErr, afterErr, factsErr); err != nil {
		return nil, err
	}
	var classes []*ast.Term
	for _, class := range p.GetClasses() {
		classes = append(classes, ast.StringTerm(tool.ClassName(class)))
	}
	return ast.ObjectTerm(
		field("targets", listTerm(p.GetTargets(), func(t *adapterv1.Target) *ast.Term {
			return ast.ObjectTerm(
				field("namespace", ast.StringTerm(t.GetNamespace())),
				field("kind", ast.StringTerm(t.GetKind())),
				field("name", ast.StringTerm(t.GetName())))
		})),
		field("before", before), field("after", after), field("facts", facts),
		field("classes", ast.ArrayTerm(classes...)),
		field("irreversible", ast.BooleanTerm(p.GetIrreversible())),
	), nil
}

func field(name string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(name), value) }

func listTerm[T any](items []T, convert func(T) *ast.Term) *ast.Term {
	terms := make([]*ast.Term, len(items))
	for i, item := range items {
		terms[i] = convert(item)
	}
	return ast.ArrayTerm(terms...)
}

// jsonTerm keeps each number's digits as they were written.
func jsonTerm(text string) (*ast.Term, error) {
	return nextTerm(jsontext.NewDecoder(bytes.NewBufferString(text)))
}

func nextTerm(d *jsontext.Decoder) (*ast.Term, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch kind := token.Kind(); kind {
	case '{', '[':
		var terms []*ast.Term
		for next := d.PeekKind(); next != '}' && next != ']'; next = d.PeekKind() {
			term, err := nextTerm(d)
			if err != nil {
				return nil, err
			}
			terms = append(terms, term)
		}
		if _, err := d.ReadToken(); err != nil || kind == '[' {
			return ast.ArrayTerm(terms...), err
		}
		items := make([][2]*ast.Term, len(terms)/2)
		for i := range items {
			items[i] = ast.Item(terms[2*i], terms[2*i+1])
		}
		return ast.ObjectTerm(items...), nil
	case '"':
		return ast.StringTerm(token.String()), nil
	case '0':
		return ast.NumberTerm(json.Number(token.String())), nil
	case 'n':
		return ast.NullTerm(), nil
	default:
		return ast.BooleanTerm(token.Bool()), nil
	}
}
