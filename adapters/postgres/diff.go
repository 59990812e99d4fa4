package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/redact"
)

// sampleRows are shown of a change that isn't captured.
const sampleRows = 20

// diff gives each row a line of what stays, then one before and one after.
func (c *capture) diff() string {
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %[1]s\n", word(c.name().String()))
	rows := c.rows
	if !c.whole && c.found.count > mostCapturedRows {
		rows = rows[:min(len(rows), sampleRows)]
	}
	for _, row := range rows {
		var same, before, after []string
		for _, each := range c.columns {
			old, next := c.shownValue(each, row.before), c.shownValue(each, row.after)
			switch s := c.setting(each.Name); {
			case s != nil && s.value == nil:
				next = word(each.Name) + "=<" + strings.Trim(strconv.QuoteToGraphic(s.shown), `"`) + ">"
			case s == nil && c.operation == updating:
				next = old
			}
			if c.operation == updating && old == next {
				same = append(same, old)
			} else {
				before, after = append(before, old), append(after, next)
			}
		}
		if c.operation == updating {
			out.WriteString(prefixLines(" ", strings.Join(same, " ")))
		}
		if row.before != nil {
			out.WriteString(prefixLines("-", strings.Join(before, " ")))
		}
		if row.after != nil {
			out.WriteString(prefixLines("+", strings.Join(after, " ")))
		}
	}
	if more := c.found.count - int64(len(rows)); more > 0 {
		fmt.Fprintf(&out, "@@ NOT SHOWN: %s more @@\n", kit.Count(more, "row", "rows"))
	}
	return out.String()
}

func (c *capture) shownValue(of column, row record) string {
	text := "NULL"
	if value := row[of.Name]; !c.shows(of.Name) {
		text = redact.Mark
	} else if value != nil {
		text = word(c.session.Redactor.Text(*value)) // before quoting changes its looks
	}
	return word(of.Name) + "=" + text
}

var plainWord = regexp.MustCompile(`^[\w.:@/+-]+$`)

// word quotes whatever could pass for another column, NULL or an expression.
func word(text string) string {
	if plainWord.MatchString(text) && text != "NULL" {
		return text
	}
	return strconv.QuoteToGraphic(text)
}

func prefixLines(prefix, text string) string {
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return strings.Join(slices.Insert(lines, 0, ""), "\n"+prefix)[1:] + "\n"
}
