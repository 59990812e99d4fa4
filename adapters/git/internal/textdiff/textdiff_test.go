package textdiff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomLines(random *rand.Rand, n, distinct int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintln(random.IntN(distinct))
	}
	return lines
}

// The larger sizes pass the point at which the library's search gives up.
func TestReplacementsTurnOneTextIntoTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 1500 {
		size, distinct := []int{5, 40, 600}[round%3], 1+random.IntN([]int{3, 30, 900}[round/3%3])
		a, b := randomLines(random, random.IntN(size), distinct), randomLines(random, random.IntN(size), distinct)
		var got []string
		at := 0
		for _, d := range replacements(a, b) {
			if got = append(got, a[at:d.Start]...); len(got) != d.ReplStart {
				t.Fatalf("round %d: %+v has the wrong line number", round, d)
			}
			got, at = append(got, b[d.ReplStart:d.ReplEnd]...), d.End
		}
		if !slices.Equal(append(got, a[at:]...), b) {
			t.Fatalf("round %d: the diff is wrong", round)
		}
	}
}

func TestScatteredChangesGiveASmallDiff(t *testing.T) {
	a := randomLines(rand.New(rand.NewPCG(1, 1)), 50000, 1<<30)
	b := slices.Clone(a)
	for i := 0; i < len(b); i += 50 {
		b[i] = "changed\n"
	}
	if diff := Hunks(strings.Join(a, ""), strings.Join(b, "")); diff.Added != 1000 || diff.Removed != 1000 {
		t.Errorf("adds %d lines and removes %d, want 1000 of each", diff.Added, diff.Removed)
	}
}

func BenchmarkUnrelatedMebibytes(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, distinct := range []int{2, 1000, 100000, 1 << 30} {
		text := func() string { return strings.Join(randomLines(random, 1<<19, distinct), "")[:1<<20] }
		before, after := text(), text()
		b.Run(fmt.Sprint(distinct, " distinct lines"), func(b *testing.B) {
			for b.Loop() {
				Hunks(before, after)
			}
		})
	}
}
