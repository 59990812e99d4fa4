// Package textdiff writes the hunks of a unified diff, in time that grows
// little faster than its input.
package textdiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const contextLines = 3

// Diff is hunks of a unified diff, and how many lines they add and remove.
type Diff struct {
	Text           string
	Added, Removed int
}

// Hunks compares two texts by line.
func Hunks(before, after string) Diff {
	a, b := splitLines(before), splitLines(after)
	var diff Diff
	var out strings.Builder
	all := replacements(a, b)
	for _, d := range all {
		diff.Added += d.ReplEnd - d.ReplStart
		diff.Removed += d.End - d.Start
	}
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Start-all[n-1].End <= 2*contextLines {
			n++
		}
		writeHunk(&out, a, b, all[:n])
		all = all[n:]
	}
	diff.Text = out.String()
	return diff
}

func splitLines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

func writeHunk(out *strings.Builder, a, b []string, hunk []lcs.Diff) {
	first, last := hunk[0], hunk[len(hunk)-1]
	lead, tail := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineRange(first.Start-lead, last.End+tail), lineRange(first.ReplStart-lead, last.ReplEnd+tail))
	at := first.Start - lead
	for _, d := range hunk {
		writeLines(out, ' ', a[at:d.Start])
		writeLines(out, '-', a[d.Start:d.End])
		writeLines(out, '+', b[d.ReplStart:d.ReplEnd])
		at = d.End
	}
	writeLines(out, ' ', a[at:at+tail])
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	default:
		return fmt.Sprintf("%d,%d", start+1, end-start)
	}
}

func writeLines(out *strings.Builder, sign byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(sign)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
