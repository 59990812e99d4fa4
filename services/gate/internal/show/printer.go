// Package show prints for people at a terminal.
//
// Much of what it prints was written by an agent or came from a managed
// system, and is read by someone who is about to approve it. So every character
// that a terminal would act on or hide is printed as an escape, and such text
// never starts a line: each line of it, wrapped ones too, stands behind a label
// or a gutter.
package show

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

const (
	labelWidth = 12
	gutter     = "│ "
	tabWidth   = 8
)

// Printer writes to one stream.
type Printer struct {
	Out io.Writer
	// Columns is the terminal's width, or 0 where lines aren't wrapped.
	Columns int
	Colour  bool
}

// New returns a printer that wraps and colours if out is a terminal.
func New(out io.Writer) Printer {
	p := Printer{Out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.Columns, _, _ = term.GetSize(int(file.Fd()))
		p.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return p
}

// visible reports whether a character shows as itself.
func visible(r rune) bool {
	const blankBraille = '\u2800'
	return unicode.IsPrint(r) && r != blankBraille && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Line makes text safe to print within one line.
func Line(text string) string { return escape(text, "") }

// Lines is like Line, but keeps line breaks. It is for errors.
func Lines(text string) string { return escape(text, "\n") }

// Page is like Lines, and keeps tabs too. It is for HTML.
func Page(text string) string { return escape(text, "\n\t") }

func escape(text, keep string) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		if ' ' <= text[0] && text[0] <= '~' {
			out.WriteByte(text[0])
			text = text[1:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if (r != utf8.RuneError || size > 1) && visible(r) || strings.ContainsRune(keep, r) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

func (p Printer) paint(c colour, text string) string {
	if !p.Colour || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Say prints a line of the program's own words.
func (p Printer) Say(format string, args ...any) {
	fmt.Fprintln(p.Out, Line(fmt.Sprintf(format, args...)))
}

// Field prints a label and a value, unless the value is empty.
func (p Printer) Field(label, value string) { p.field(label, value, dim, plain) }

func (p Printer) field(label, value string, labelColour, valueColour colour) {
	if value == "" {
		return
	}
	label = fmt.Sprintf("%-*s ", labelWidth-1, Line(label))
	continued := strings.Repeat(" ", labelWidth-2) + gutter
	for i, part := range p.wrap(Line(value), max(len(label), labelWidth)) {
		if i > 0 {
			label, labelColour = continued, dim
		}
		fmt.Fprintln(p.Out, p.paint(labelColour, label)+p.paint(valueColour, part))
	}
}

// block prints text of many lines behind a gutter.
func (p Printer) block(text string, colourOf func(line string) colour) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		margin := gutter
		for _, part := range p.wrap(escape(line, "\t"), 2) {
			fmt.Fprintln(p.Out, p.paint(dim, margin)+p.paint(colourOf(line), part))
			margin = "┆ " // not the start of a line
		}
	}
}

func uncoloured(string) colour { return plain }

// wrap breaks a line itself, since a terminal's own wrapping would let padded
// text pass for a line of ours.
func (p Printer) wrap(line string, indent int) (parts []string) {
	if p.Columns <= 0 {
		return []string{line}
	}
	room := max(p.Columns-indent, 2*tabWidth)
	start, used := 0, 0
	for i, r := range line {
		cells := 1
		if r == '\t' {
			cells = tabWidth
		} else if kind := width.LookupRune(r).Kind(); kind != width.EastAsianNarrow && (kind != width.Neutral || r > unicode.MaxLatin1 && !unicode.IsLetter(r)) {
			cells = 2 // where terminals differ, assume the wider
		}
		if used += cells; used > room {
			parts = append(parts, line[start:i])
			start, used = i, cells
		}
	}
	return append(parts, line[start:])
}

// Table prints rows under a heading, or says that there are none.
func (p Printer) Table(what string, heading []string, rows [][]string) {
	if len(rows) == 0 {
		p.Say("No %s.", what)
		return
	}
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{heading}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // a strings.Builder takes anything
	c := bold
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(p.Out, p.paint(c, strings.Join(p.wrap(strings.TrimRight(line, " \n"), 2), "\n┆ ")))
		c = plain
	}
}
