// Package tree reads and compares decoded JSON. Within a [Map], objects are plain map[string]any.
package tree

import (
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
)

// Map is a JSON object. Its getters give the zero value for whatever is missing, or of another type.
type Map map[string]any

// Of returns nil for a value that is not an object.
func Of(value any) Map {
	object, _ := value.(map[string]any)
	return object
}

// Value returns the object as it stands within another, which for nil is null.
func (m Map) Value() any {
	if m == nil {
		return nil
	}
	return map[string]any(m)
}

// Clone is deep.
func (m Map) Clone() Map { return runtime.DeepCopyJSON(m) }

// Lookup follows keys and positions.
func (m Map) Lookup(path ...string) (value any, found bool) {
	value, found = m.Value(), m != nil
	for _, step := range path {
		switch node := value.(type) {
		case map[string]any:
			value, found = node[step]
		case []any:
			i, err := strconv.Atoi(step)
			if found = err == nil && i >= 0 && i < len(node); !found {
				return nil, false
			}
			value = node[i]
		default:
			return nil, false
		}
	}
	return value, found
}

func at[T any](m Map, path []string) T {
	value, _ := m.Lookup(path...)
	typed, _ := value.(T)
	return typed
}

// Map returns an object within, not a copy.
func (m Map) Map(path ...string) Map { return at[map[string]any](m, path) }

// Text returns a string.
func (m Map) Text(path ...string) string { return at[string](m, path) }

// Int returns a whole number.
func (m Map) Int(path ...string) int64 { return at[int64](m, path) }

// Bool returns a boolean.
func (m Map) Bool(path ...string) bool { return at[bool](m, path) }

// List returns an array.
func (m Map) List(path ...string) []any { return at[[]any](m, path) }

// Maps returns the objects in an array.
func (m Map) Maps(path ...string) (objects []Map) {
	for _, item := range m.List(path...) {
		if object := Of(item); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// Name is a Kubernetes object's.
func (m Map) Name() string { return m.Text("metadata", "name") }

// UID is a Kubernetes object's.
func (m Map) UID() string { return m.Text("metadata", "uid") }

// Walk visits every object in a value, with the key that it or its array stands under.
func Walk(key string, value any, visit func(key string, object Map)) {
	switch node := value.(type) {
	case map[string]any:
		visit(key, node)
		for key, inner := range node {
			Walk(key, inner, visit)
		}
	case []any:
		for _, item := range node {
			Walk(key, item, visit)
		}
	}
}
