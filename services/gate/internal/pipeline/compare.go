package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// mismatch says where observed first differs from expected, or returns "".
func mismatch(expected, observed string) string {
	if sameState(expected, observed) {
		return ""
	}
	want, wantErr := parseExactly(expected)
	got, gotErr := parseExactly(observed)
	if wantErr != nil || gotErr != nil {
		return "the state is not JSON"
	}
	return cmp.Or(firstDifference("", want, got), "the state differs")
}

// sameState doesn't count the order of an object's keys. Every digit of a number counts.
func sameState(a, b string) bool {
	if a == b {
		return true
	}
	left, right, sorted := jsontext.Value(a), jsontext.Value(b), jsontext.ReorderRawObjects(true)
	return left.Format(sorted) == nil && right.Format(sorted) == nil && bytes.Equal(left, right)
}

func parseExactly(text string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func firstDifference(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(want))
		if got, ok := got.(map[string]any); ok && slices.Equal(keys, slices.Sorted(maps.Keys(got))) {
			for _, key := range keys {
				if difference := firstDifference(path+"."+key, want[key], got[key]); difference != "" {
					return difference
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if difference := firstDifference(fmt.Sprintf("%s[%d]", path, i), want[i], got[i]); difference != "" {
					return difference
				}
			}
			return ""
		}
	}
	if reflect.DeepEqual(want, got) {
		return ""
	}
	return fmt.Sprintf("%s: expected %s, observed %s", cmp.Or(strings.TrimPrefix(path, "."), "the state"), excerpt(want), excerpt(got))
}

func excerpt(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return fmt.Sprintf("%.200s", text)
}
