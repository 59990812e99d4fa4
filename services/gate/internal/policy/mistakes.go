package policy

import (
	"fmt"
	"slices"
	"strings"
)

// mistakes gathers what tracers find, over all tools.
type mistakes struct {
	certain map[string]error
	// A rule for several tools may ask object.get for a field that only some have,
	// so that is a mistake only if no tool has it. A nil error means that one has.
	lookups map[string]error
}

func (m mistakes) all() (errs []error) {
	for _, found := range []map[string]error{m.certain, m.lookups} {
		for _, place := range sortedKeys(found) {
			errs = append(errs, found[place])
		}
	}
	return errs
}

func (t *tracer) failf(format string, args ...any) {
	err := errorAt(t.at, format, args...)
	t.mistakes.certain[err.Error()] = err
}

func noSuchField(s *shape, key string) string {
	if s.kind != "object" {
		return fmt.Sprintf("%s is a %s, which has no field %q", s.name, strings.Replace(s.kind, "array", "list", 1), key)
	}
	return fmt.Sprintf("%s has no field %q; the fields there are %v", s.name, key, sortedKeys(s.fields))
}

// compare finds a name or a setting that can never equal the input that it is held against.
func (t *tracer) compare(a, b shapes) {
	for _, pair := range [][2]shapes{{a, b}, {b, a}} {
		place, others := pair[0].only(), pair[1]
		if !place.isInput || slices.ContainsFunc(others, func(s *shape) bool { return s.kind == "" }) {
			continue
		}
		for _, other := range others {
			switch {
			case other.isSetting() && place.isScalar() && other.kind != place.kind:
				t.failf("%s (%s) and %s (%s) are never equal", place.name, place.kind, other.name, other.kind)
			case other.text == nil || *other.text == "":
			case place.name == "input.principal" && !strings.Contains(*other.text, ":"):
				t.failf("input.principal is never %q; it starts with agent:, user: or system:", *other.text)
			case place.name == "input.groups[_]" && strings.HasPrefix(*other.text, "group:"):
				t.failf("input.groups never has %q; it holds names without group:", *other.text)
			case place.choices != nil && !slices.Contains(place.choices, *other.text):
				t.failf("%s is never %q; the choices are: %s", place.name, *other.text, strings.Join(place.choices, ", "))
			}
		}
	}
}

// checkOrder is needed because Rego puts every number before every string, with no error.
func (t *tracer) checkOrder(a, b shapes) {
	if a, b := a.only().kind, b.only().kind; a != "" && b != "" && a != b {
		t.failf("this compares a %s with a %s, so its result never changes", a, b)
	}
}

// checkIsList is needed because Rego takes a single value for an empty list.
func (t *tracer) checkIsList(value shapes) {
	if s := value.only(); s.name != "" && s.isScalar() {
		t.failf("%s is a %s, not a list, so nothing is in it", s.name, s.kind)
	}
}
