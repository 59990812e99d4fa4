package console

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestContentNeverPassesForAnotherFile(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	contents := []string{"++ b/other", "-- a/other", "diff --git a/x b/x", "@@ -1 +1 @@", "", "size: 1é", "size: 1è", "\\ No newline"}
	for range 500 {
		var text strings.Builder
		var want []string
		for file := range 1 + random.IntN(3) {
			var lines []string
			counts := map[string]int{}
			for range 1 + random.IntN(6) {
				sign := string("+- "[random.IntN(3)])
				lines, counts[sign] = append(lines, sign+contents[random.IntN(len(contents))]), counts[sign]+1
			}
			fmt.Fprintf(&text, "diff --git a/%d b/%[1]d\n--- a/%[1]d\n+++ b/%[1]d\n@@ -1,%d +1,%d @@\n%s\n", file, counts[" "]+counts["-"], counts[" "]+counts["+"], strings.Join(lines, "\n"))
			want = append(append(want, fmt.Sprint(file, counts["+"], counts["-"])), lines...)
		}
		var got []string
		for _, p := range parseDiff(text.String(), true).Parts {
			got = append(got, fmt.Sprintf("%s %d %d", p.Name, p.Added, p.Removed))
			for _, l := range p.Lines[1:] {
				if !utf8.ValidString(l.Changed) {
					t.Fatalf("a mark cuts a character: %+v", l)
				}
				got = append(got, map[string]string{"added": "+", "removed": "-", "same": " "}[l.Kind]+l.Start+l.Changed+l.End)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s\nshows as %q", &text, got)
		}
	}
}

func TestLinesAreNumberedAndTheChangedWordIsMarked(t *testing.T) {
	t.Parallel()
	got := parseDiff("--- a/app.yaml\n+++ b/app.yaml\n@@ -7,2 +9,2 @@\n spec:\n-memory: 512Mi # cap\n+memory: 1024Mi # cap\n", false).Parts[0].Lines[1:]
	want := []line{{"same", 7, 9, "spec:", "", ""}, {"removed", 8, 0, "memory: ", "512Mi", " # cap"}, {"added", 0, 10, "memory: ", "1024Mi", " # cap"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
