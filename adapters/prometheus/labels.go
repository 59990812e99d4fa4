package prometheus

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
)

type labels map[string]string

// String is one line, whatever the names and values hold.
func (l labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, strings.Trim(strconv.Quote(name), `"`)+"="+strconv.Quote(l[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// sortByText works out each key once.
func sortByText[T any](items []T, key func(T) string) {
	type keyed struct {
		key  string
		item T
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{key(item), item}
	}
	slices.SortFunc(all, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	for i := range all {
		items[i] = all[i].item
	}
}

const maxCounted = 20

type counted struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// largest keeps a summary small however many names there are.
func largest(call kit.Call, counts map[string]int) (top []counted) {
	for name, n := range counts {
		top = append(top, counted{shorten(call, name), n})
	}
	slices.SortFunc(top, func(a, b counted) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name)) })
	return top[:min(len(top), maxCounted)]
}
