package show

import (
	"fmt"
	"strings"
)

// mostMarkdownRows keeps a report within what a pull request's comment can hold.
const mostMarkdownRows = 40

// MarkdownTable puts each cell in a code span, where no text is a link, a mention or HTML.
func (p Printer) MarkdownTable(title string, heading []string, rows [][]string) {
	fmt.Fprintf(p.Out, "\n### %s\n\n| %s |\n|%s\n", title, strings.Join(heading, " | "), strings.Repeat("---|", len(heading)))
	for _, row := range rows[:min(len(rows), mostMarkdownRows)] {
		for _, cell := range row {
			fmt.Fprint(p.Out, "| ", CodeSpan(cell), " ")
		}
		fmt.Fprintln(p.Out, "|")
	}
	if len(rows) > mostMarkdownRows {
		fmt.Fprintf(p.Out, "\nAnd %d more rows, which the other formats show.\n", len(rows)-mostMarkdownRows)
	}
}

// CodeSpan makes text inert in Markdown, within a table too. A bar is spelt out, since a backslash before it could undo its escape.
func CodeSpan(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "`" + strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(Line(text)) + "`"
}
