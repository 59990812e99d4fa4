package console

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// usualLines is how much of a diff a page has until the whole is asked for.
const usualLines = 1500

type diff struct {
	Parts []*part
	// Hidden counts the lines that are left out.
	Hidden int
}

// part is a file, an object or a table.
type part struct {
	Name           string
	Added, Removed int
	Lines          []line
}

type line struct {
	// Kind is added, removed, same or note.
	Kind     string
	Old, New int
	// Changed is the stretch, between Start and End, in which it differs from the line that it replaces.
	Start, Changed, End string
}

var hunkHeading = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// parseDiff counts a hunk's lines, so that no content can pass for the heading of another file.
func parseDiff(text string, whole bool) (d diff) {
	var old, now, left, shown int
	var headings int // lines of the present part's heading so far
	for text := range strings.Lines(text) {
		text = strings.TrimSuffix(text, "\n")
		if name, isHeading := headingIn(text); left <= 0 && isHeading {
			if headings == 0 || strings.HasPrefix(text, "diff ") {
				d.Parts = append(d.Parts, &part{})
			}
			p := d.Parts[len(d.Parts)-1]
			p.Name, headings = cmp.Or(name, p.Name), headings+1
			continue
		}
		if d.Parts == nil {
			d.Parts = []*part{{}}
		}
		p, l := d.Parts[len(d.Parts)-1], line{Kind: "note", Start: text}
		switch hunk, sign := hunkHeading.FindStringSubmatch(text), (text + " ")[0]; {
		case hunk != nil && left <= 0:
			old, now, left = atoi(hunk[1]), atoi(hunk[3]), atoi(hunk[2])+atoi(hunk[4])
		case sign == '-':
			l, old, left, p.Removed = line{Kind: "removed", Old: old, Start: text[1:]}, advance(old), left-1, p.Removed+1
		case sign == '+':
			l, now, left, p.Added = line{Kind: "added", New: now, Start: text[1:]}, advance(now), left-1, p.Added+1
		case sign == ' ':
			l, old, now, left = line{Kind: "same", Old: old, New: now, Start: strings.TrimPrefix(text, " ")}, advance(old), advance(now), left-2
		}
		if l.Kind != "note" || text[0] == '@' {
			headings = 0
		}
		if shown++; shown <= usualLines || whole {
			p.Lines = append(p.Lines, l)
		} else {
			d.Hidden++
		}
	}
	for _, p := range d.Parts {
		p.markChanges()
	}
	return d
}

func headingIn(text string) (name string, _ bool) {
	for _, start := range []string{"--- ", "+++ "} {
		if name, ok := strings.CutPrefix(text, start); ok {
			if name == "/dev/null" {
				return "", true
			}
			return strings.TrimPrefix(name, map[string]string{"--- ": "a/", "+++ ": "b/"}[start]), true
		}
	}
	return strings.CutPrefix(text, "diff --git ")
}

// atoi takes a count that is left out for 1, as a hunk's heading does.
func atoi(text string) int {
	n, _ := strconv.Atoi(cmp.Or(text, "1"))
	return n
}

// advance leaves lines unnumbered where a diff has no hunks, as that of rows.
func advance(number int) int { return number + min(number, 1) }

// markChanges pairs a run of removed lines with a run of as many added ones.
func (p *part) markChanges() {
	run := func(from int, kind string) (length int) {
		for from+length < len(p.Lines) && p.Lines[from+length].Kind == kind {
			length++
		}
		return length
	}
	for i := 0; i < len(p.Lines); i++ {
		removed := run(i, "removed")
		if removed > 0 && run(i+removed, "added") == removed {
			for j := i; j < i+removed; j++ {
				markPair(&p.Lines[j], &p.Lines[j+removed])
			}
		}
		i += removed
	}
}

// markPair cuts only between words, and so never within a character.
func markPair(a, b *line) {
	x, y := a.Start, b.Start
	inWord := func(c byte) bool { return c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|32 && c|32 <= 'z' }
	start, end := 0, 0
	for start < min(len(x), len(y)) && x[start] == y[start] {
		start++
	}
	for start > 0 && inWord(x[start-1]) {
		start--
	}
	for end < min(len(x), len(y))-start && x[len(x)-1-end] == y[len(y)-1-end] {
		end++
	}
	for end > 0 && inWord(x[len(x)-end]) {
		end--
	}
	if start+end > 0 {
		a.Start, a.Changed, a.End = x[:start], x[start:len(x)-end], x[len(x)-end:]
		b.Start, b.Changed, b.End = y[:start], y[start:len(y)-end], y[len(y)-end:]
	}
}
