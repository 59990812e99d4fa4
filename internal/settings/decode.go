package settings

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Decode fills what into points to, and refuses unknown keys and wrong types.
func (v Value) Decode(into any) error {
	if v.node == nil {
		return nil
	}
	if err := v.check(reflect.TypeOf(into)); err != nil {
		return err
	}
	if err := v.node.Decode(into); err != nil {
		return v.parserError(err)
	}
	return nil
}

// check compares the YAML with a Go type, to say what is wrong in the
// operator's terms instead of Go's.
func (v Value) check(t reflect.Type) error {
	node := v.Node()
	if node.ShortTag() == "!!null" || t == reflect.TypeFor[yaml.Node]() {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return v.check(t.Elem())
	case reflect.Interface:
		return nil
	case reflect.Struct, reflect.Map:
		return v.checkMapping(t)
	case reflect.Slice:
		return v.checkList(t)
	default:
		// The parser would cut 1.5 down to 1.
		rounded := node.ShortTag() == "!!float" && (reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint())
		if rounded || node.Decode(reflect.New(t).Interface()) != nil {
			return v.Errorf("must be %s", describe(t))
		}
		return nil
	}
}

func (v Value) checkList(t reflect.Type) error {
	if v.Node().Kind != yaml.SequenceNode {
		return v.Errorf("must be a list, such as [a, b]")
	}
	for i := range v.Node().Content {
		item := v.At(i)
		if item.Node().ShortTag() == "!!null" {
			return item.Errorf("is empty")
		}
		if err := item.check(t.Elem()); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) checkMapping(t reflect.Type) error {
	node := v.Node()
	if node.Kind != yaml.MappingNode {
		return v.Errorf("must be a mapping, such as {key: value}")
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		place := Value{v.file, strings.TrimPrefix(v.path+"."+key.Value, "."), key.Line, node.Content[i+1]}
		var want reflect.Type
		switch {
		case key.ShortTag() == "!!merge" && place.Node().Kind == yaml.SequenceNode:
			want = reflect.SliceOf(t)
		case key.ShortTag() == "!!merge":
			want = t
		case t.Kind() == reflect.Map:
			want = t.Elem()
		default:
			if want = keys(t)[key.Value]; want == nil {
				return place.Errorf("unknown key; the keys here are %s", strings.Join(slices.Sorted(maps.Keys(keys(t))), ", "))
			}
		}
		if err := place.check(want); err != nil {
			return err
		}
	}
	return nil
}

func keys(t reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			types[key] = field.Type
		}
	}
	return types
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration, such as 250ms, 30s or 5m"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a single value"
	case t.Kind() == reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
