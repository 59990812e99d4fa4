package tree

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case depth == 0 || kind < 3 && depth < 4:
		object := map[string]any{}
		for range r.IntN(4) {
			object[[]string{"a", "0", "b/c", "~"}[r.IntN(4)]] = randomValue(r, depth+1)
		}
		return object
	case kind == 3 && depth < 4:
		return []any{randomValue(r, depth+1), randomValue(r, depth+1)}[r.IntN(3):]
	default:
		return []any{nil, int64(1), "x"}[r.IntN(3)]
	}
}

func TestOverlayOfTheDifferencesGivesTheOtherObject(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(8, 8))
	for range 20_000 {
		a, b := Of(randomValue(r, 0)), Of(randomValue(r, 0))
		untouched := a.Clone()
		pointers := Differences(a, b, "/a")
		if got := Overlay(a, b, pointers); !reflect.DeepEqual(got, b) || !reflect.DeepEqual(a, untouched) || (pointers == nil) != reflect.DeepEqual(a, b) {
			t.Fatalf("%v with %v from %v gives %v", a, pointers, b, got)
		}
	}
}
