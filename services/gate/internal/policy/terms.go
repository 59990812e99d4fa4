package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"google.golang.org/protobuf/reflect/protoreflect"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

var everything = &needs{whole: true}

// object gathers the fields that are needed.
type object struct {
	needs *needs
	items [][2]*ast.Term
}

func (o *object) add(name string, value func(*needs) *ast.Term) {
	if inner := o.needs.at(name); inner != nil {
		o.items = append(o.items, field(name, value(inner)))
	}
}

func (o *object) text(name, value string) {
	o.add(name, func(n *needs) *ast.Term { return textTerm(value, n) })
}

func textTerm(text string, n *needs) *ast.Term {
	if n.counted {
		text = strings.Repeat("x", utf8.RuneCountInString(text))
	}
	return ast.StringTerm(text)
}

func (o *object) term() *ast.Term { return ast.ObjectTerm(o.items...) }

func field(name string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(name), value) }

func listTerm[T any](items []T, convert func(T) *ast.Term) *ast.Term {
	terms := make([]*ast.Term, len(items))
	for i, item := range items {
		terms[i] = convert(item)
	}
	return ast.ArrayTerm(terms...)
}

// messageTerm gives unset fields their zero values, so that no rule meets a missing one.
func messageTerm(m protoreflect.Message, n *needs) *ast.Term {
	o, fields := object{needs: n}, m.Descriptor().Fields()
	for i := range fields.Len() {
		o.add(string(fields.Get(i).Name()), func(n *needs) *ast.Term { return valueTerm(m.Get(fields.Get(i)), n) })
	}
	return o.term()
}

func valueTerm(value protoreflect.Value, n *needs) *ast.Term {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		if free, ok := v.Interface().(*toolsv1.JSON); ok {
			term, _ := jsonTerm(cmp.Or(free.GetText(), "null"), n) // it was checked as it was decoded
			return term
		}
		return messageTerm(v, n)
	case protoreflect.List:
		terms := make([]*ast.Term, v.Len())
		for i := range terms {
			if terms[i] = ast.InternedNullTerm; !n.counted {
				terms[i] = valueTerm(v.Get(i), everything)
			}
		}
		return ast.ArrayTerm(terms...)
	case string:
		return textTerm(v, n)
	case bool:
		return ast.InternedTerm(v)
	default:
		return ast.NumberTerm(json.Number(value.String()))
	}
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// jsonTerm keeps each number's digits as they were written.
func jsonTerm(text string, n *needs) (*ast.Term, error) {
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(bytes.NewBufferString(text))
	return nextTerm(d, n)
}

func nextTerm(d *jsontext.Decoder, n *needs) (*ast.Term, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return objectTerm(d, n)
	case '[':
		var terms []*ast.Term
		for d.PeekKind() != ']' {
			term, err := nextTerm(d, everything)
			if err != nil {
				return nil, err
			}
			terms = append(terms, term)
		}
		_, err := d.ReadToken()
		return ast.ArrayTerm(terms...), err
	case '"':
		return ast.StringTerm(token.String()), nil
	case '0':
		return ast.NumberTerm(json.Number(token.String())), nil
	case 'n':
		return ast.NullTerm(), nil
	default:
		return ast.InternedTerm(token.Bool()), nil
	}
}

func objectTerm(d *jsontext.Decoder, n *needs) (*ast.Term, error) {
	var items [][2]*ast.Term
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return ast.ObjectTerm(items...), err
		}
		var value *ast.Term
		if name := token.String(); n.at(name) == nil {
			err = d.SkipValue()
		} else if value, err = nextTerm(d, n.at(name)); err == nil {
			items = append(items, field(name, value))
		}
		if err != nil {
			return nil, err
		}
	}
}
