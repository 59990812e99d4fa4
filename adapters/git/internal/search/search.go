// Package search finds the lines of a text that match a regular
// expression. It looks for the pattern's literal text first, which is many
// times faster than running the pattern.
package search

import (
	"encoding/binary"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Pattern is safe for concurrent use.
type Pattern struct {
	expression *regexp.Regexp
	// Every match holds one of literals. Nil means that nothing is known.
	literals []string
	folded   bool
	run      *run
}

// Compile parses an RE2 pattern.
func Compile(pattern string, ignoreCase bool) (*Pattern, error) {
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{run: newRun(parsed)}
	for _, l := range required(parsed) {
		p.literals, p.folded = append(p.literals, l.text), p.folded || l.folded
	}
	if p.folded {
		for i, text := range p.literals {
			p.literals[i] = fold(text)
		}
	}
	p.expression, err = regexp.Compile(pattern)
	return p, err
}

// haystack returns the text in which to look for literals, byte for byte as long as text.
func (p *Pattern) haystack(text string) (haystack string, usable bool) {
	const kelvin, longS = "\u212a", "\u017f" // the two letters past ASCII that fold into it
	switch {
	case !p.folded:
		return text, p.literals != nil
	case strings.Contains(text, kelvin) || strings.Contains(text, longS):
		return "", false
	default:
		return fold(text), true
	}
}

// fold makes ASCII letters lower case, eight at a time. It also confuses some
// other bytes, which only lets more lines through to the pattern.
func fold(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	var block [512]byte
	for text != "" {
		n := copy(block[:], text)
		for i := 0; i < len(block); i += 8 {
			binary.LittleEndian.PutUint64(block[i:], binary.LittleEndian.Uint64(block[i:])|0x2020202020202020)
		}
		out.Write(block[:n])
		text = text[n:]
	}
	return out.String()
}

// Line is a line that matches.
type Line struct {
	Number int
	Text   string
}

// Lines returns the matching lines, in order.
func (p *Pattern) Lines(text string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		nextCandidate := p.candidates(text)
		for at, number := 0, 1; at < len(text); number++ {
			found := nextCandidate(at)
			if found == len(text) {
				return
			}
			start := at + strings.LastIndexByte(text[at:found], '\n') + 1
			number += strings.Count(text[at:start], "\n")
			line, _, _ := strings.Cut(text[start:], "\n")
			if p.expression.MatchString(line) && !yield(Line{number, line}) {
				return
			}
			at = start + len(line) + 1
		}
	}
}

// Start returns where the first match in a matching line starts.
func (p *Pattern) Start(line Line) int { return p.expression.FindStringIndex(line.Text)[0] }

// candidates returns a function that finds the next place worth trying, or
// the end of text. It must be given rising positions.
func (p *Pattern) candidates(text string) func(from int) int {
	haystack, usable := p.haystack(text)
	if !usable {
		return func(from int) int { return p.run.find(text, from) }
	}
	next := slices.Repeat([]int{-1}, len(p.literals))
	return func(from int) int {
		for i, literal := range p.literals {
			if next[i] < from {
				before, _, _ := strings.Cut(haystack[from:], literal)
				next[i] = from + len(before)
			}
		}
		return slices.Min(next)
	}
}
