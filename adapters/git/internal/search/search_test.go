package search

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestShortcutsChangeNoResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	join := func(n int, pieces ...string) string {
		var text strings.Builder
		for range 1 + random.IntN(n) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	for range 20000 {
		source := join(4, "a", "k", "S", "é", "|", "|", ".", "b?", "(ab)+", "a{0,2}", "(?i:ks)", "^", "$", `\n`, `\x{fffd}`, "[a-k]", `\d{2}`, `[^a]{2,}`, "[A-Z]+", `\b`)
		text := join(12, "a", "A", "b", "k", "K", "\u212a", "s", "\u017f", "é", "É", "\n", "\n", "\xff", "1", "23", " ")
		ignoreCase := random.IntN(2) == 0
		pattern, err := Compile(source, ignoreCase)
		if err != nil {
			t.Fatal(err)
		}
		if ignoreCase {
			source = "(?i)" + source
		}
		plain := regexp.MustCompile(source)
		var want []Line
		for i, line := range slices.Collect(strings.Lines(text)) {
			if line = strings.TrimSuffix(line, "\n"); plain.MatchString(line) {
				want = append(want, Line{i + 1, line})
			}
		}
		if got := slices.Collect(pattern.Lines(text)); !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", source, text, got, want)
		}
	}
}
