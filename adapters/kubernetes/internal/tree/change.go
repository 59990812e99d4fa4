package tree

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"
)

// Steps splits a JSON pointer.
func Steps(pointer string) []string { return slices.Collect(jsontext.Pointer(pointer).Tokens()) }

// Below appends a key to a JSON pointer.
func Below(pointer, key string) string { return string(jsontext.Pointer(pointer).AppendToken(key)) }

// Differences returns sorted JSON pointers to where b is not as a. An object that
// only b has is one difference, unless its pointer is among the opened.
func Differences(a, b Map, opened ...string) (pointers []string) {
	var compare func(pointer string, a, b any)
	compare = func(pointer string, a, b any) {
		left, right := Of(a), Of(b)
		from, _ := a.([]any)
		to, _ := b.([]any)
		switch {
		case left != nil && right != nil || a == nil && len(right) > 0 && slices.Contains(opened, pointer):
			keys := slices.AppendSeq(slices.Collect(maps.Keys(left)), maps.Keys(right))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				was, had := left[key]
				if is, has := right[key]; had != has && was == nil && is == nil {
					pointers = append(pointers, Below(pointer, key))
				} else {
					compare(Below(pointer, key), was, is)
				}
			}
		case len(from) > 0 && len(from) == len(to):
			for i := range from {
				compare(Below(pointer, strconv.Itoa(i)), from[i], to[i])
			}
		case !reflect.DeepEqual(a, b):
			pointers = append(pointers, pointer)
		}
	}
	compare("", a.Value(), b.Value())
	return pointers
}

// Overlay returns a copy of base that is as from at each pointer.
func Overlay(base, from Map, pointers []string) Map {
	out := base.Clone().Value()
	for _, pointer := range pointers {
		steps := Steps(pointer)
		value, found := from.Lookup(steps...)
		out = put(out, steps, runtime.DeepCopyJSONValue(value), found)
	}
	return Of(out)
}

// Nest returns an object with nothing but a value at a pointer.
func Nest(pointer string, value any) Map { return Of(put(nil, Steps(pointer), value, true)) }

func put(node any, steps []string, value any, present bool) any {
	if len(steps) == 0 {
		return value
	}
	if list, ok := node.([]any); ok {
		if i, err := strconv.Atoi(steps[0]); err == nil && i >= 0 && i < len(list) {
			list[i] = put(list[i], steps[1:], value, present)
		}
		return list
	}
	object := Of(node)
	switch _, has := object[steps[0]]; {
	case !present && !has:
		return node
	case !present && len(steps) == 1:
		delete(object, steps[0])
		return node
	case object == nil:
		object = Map{}
	}
	object[steps[0]] = put(object[steps[0]], steps[1:], value, present)
	return object.Value()
}

// Patch returns the JSON patch that makes b of a.
func Patch(a, b Map) (operations []any) {
	for _, pointer := range Differences(a, b) {
		operation := map[string]any{"op": "remove", "path": pointer}
		if value, has := b.Lookup(Steps(pointer)...); has {
			operation["op"], operation["value"] = "add", value
			if _, had := a.Lookup(Steps(pointer)...); had {
				operation["op"] = "replace"
			}
		}
		operations = append(operations, operation)
	}
	return operations
}

// Within reports whether a pointer is another, or lies below it.
func Within(pointer, other string) bool {
	return jsontext.Pointer(other).Contains(jsontext.Pointer(pointer))
}
