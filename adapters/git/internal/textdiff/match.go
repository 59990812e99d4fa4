package textdiff

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// replacements returns, in order, the ranges of a that must be replaced by
// ranges of b. The library's search is bounded, so it is fast but gives up on
// many scattered changes. Anchoring on unique lines first leaves it small gaps.
func replacements(a, b []string) []lcs.Diff {
	var all []lcs.Diff
	whole := trim(a, b, lcs.Diff{End: len(a), ReplEnd: len(b)})
	atA, atB := whole.Start, whole.ReplStart
	for _, next := range append(anchors(a, b, whole), anchor{whole.End, whole.ReplEnd}) {
		gap := trim(a, b, lcs.Diff{Start: atA, End: next.a, ReplStart: atB, ReplEnd: next.b})
		atA, atB = next.a+1, next.b+1
		switch removes, adds := gap.End-gap.Start, gap.ReplEnd-gap.ReplStart; {
		case removes+adds == 0:
		case removes == 0 || adds == 0 || removes+adds == 2:
			all = append(all, gap)
		default:
			for _, d := range lcs.DiffLines(a[gap.Start:gap.End], b[gap.ReplStart:gap.ReplEnd]) {
				all = append(all, lcs.Diff{Start: gap.Start + d.Start, End: gap.Start + d.End, ReplStart: gap.ReplStart + d.ReplStart, ReplEnd: gap.ReplStart + d.ReplEnd})
			}
		}
	}
	return all
}

// trim drops the lines that both ranges start or end with.
func trim(a, b []string, d lcs.Diff) lcs.Diff {
	for d.Start < d.End && d.ReplStart < d.ReplEnd && a[d.Start] == b[d.ReplStart] {
		d.Start, d.ReplStart = d.Start+1, d.ReplStart+1
	}
	for d.Start < d.End && d.ReplStart < d.ReplEnd && a[d.End-1] == b[d.ReplEnd-1] {
		d.End, d.ReplEnd = d.End-1, d.ReplEnd-1
	}
	return d
}

// anchor is the positions of a line that occurs once on each side.
type anchor struct{ a, b int }

// anchors returns the longest run of anchors that is in order on both sides.
func anchors(a, b []string, within lcs.Diff) []anchor {
	if within.Start == within.End || within.ReplStart == within.ReplEnd {
		return nil
	}
	const absent, repeated = -1, -2
	lines := make([]anchor, 0, within.End-within.Start)
	position := make(map[string]int, cap(lines))
	for i := within.Start; i < within.End; i++ {
		if at, seen := position[a[i]]; seen {
			lines[at].b = repeated
		} else {
			position[a[i]], lines = len(lines), append(lines, anchor{i, absent})
		}
	}
	for i := within.ReplStart; i < within.ReplEnd; i++ {
		if at, seen := position[b[i]]; seen && lines[at].b == absent {
			lines[at].b = i
		} else if seen {
			lines[at].b = repeated
		}
	}
	return longestRising(slices.DeleteFunc(lines, func(line anchor) bool { return line.b < 0 }))
}

func longestRising(all []anchor) []anchor {
	var tails []int // tails[n] ends the best run of length n+1
	previous := make([]int, len(all))
	for i, candidate := range all {
		n := sort.Search(len(tails), func(n int) bool { return all[tails[n]].b > candidate.b })
		if n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	if len(tails) == 0 {
		return nil
	}
	run := make([]anchor, len(tails))
	for n, i := len(run)-1, tails[len(run)-1]; n >= 0; n, i = n-1, previous[i] {
		run[n] = all[i]
	}
	return run
}
