package git

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/redact"
)

// paging is the part of a result's summary that all tools share.
type paging struct {
	Cursor string `json:"cursor,omitempty"`
	// Escaped says that a name or message wasn't UTF-8, and is given in quotes with escapes.
	Escaped bool `json:"escaped,omitzero"`
}

// page keeps one result within the cap on its JSON.
type page struct {
	paging
	redactor redact.Redactor
	room     int
	items    int
	redacted bool
}

// summaryBytes is room for a result's ids, counts and cursor.
const summaryBytes = 512

func newPage(call kit.Call) *page {
	return &page{redactor: call.Redactor, room: call.MaxBytes - summaryBytes}
}

func (p *page) redact(text string) string {
	clean := p.redactor.Text(text)
	p.redacted = p.redacted || clean != text
	return clean
}

// show makes a name or message fit for a result.
func (p *page) show(text string) string {
	if text = p.redact(text); utf8.ValidString(text) {
		return text
	}
	p.Escaped = true
	return strconv.Quote(text)
}

// showCut is show, to at most limit bytes. It cuts after redacting, so no part of a secret is left.
func (p *page) showCut(text string, limit int) (shown string, cut bool) {
	text = p.show(text)
	return cutRunes(text, limit), len(text) > limit
}

// fits makes room for an item, and reports whether there was any.
func (p *page) fits(item any) bool {
	encoded, _ := kit.Encode(item) // items are plain structs
	return p.fitsBytes(len(encoded))
}

// fitsBytes always takes a first item, so that paging ends; the kit refuses one past the cap.
func (p *page) fitsBytes(size int) bool {
	if size >= p.room && p.items > 0 {
		return false
	}
	p.room -= size + len(",")
	p.items++
	return true
}

// take returns as much of text as fits, up to the end of a line where it can.
func (p *page) take(text string) string {
	end, lineEnd := 0, 0
	for ; end < len(text) && p.room >= jsonWidth(text[end]); end++ {
		p.room -= jsonWidth(text[end])
		if text[end] == '\n' {
			lineEnd = end + 1
		}
	}
	if end < len(text) && (lineEnd > 0 || p.items > 0) {
		end = lineEnd
	}
	p.items++
	return cutRunes(text, end)
}

func jsonWidth(b byte) int {
	switch {
	case b == '"' || b == '\\' || b == '\n' || b == '\t' || b == '\r':
		return len(`\n`)
	case b < ' ':
		return len(`\u0000`)
	default:
		return 1
	}
}

func jsonSize(text string) int {
	size := len(`""`)
	for i := range len(text) {
		size += jsonWidth(text[i])
	}
	return size
}

func (p *page) result(value any) kit.Result {
	return kit.Result{Value: value, Truncated: p.Cursor != "", Redacted: p.redacted}
}

// cutRunes shortens UTF-8 to at most limit bytes, without splitting a character.
func cutRunes(text string, limit int) string {
	if limit >= len(text) {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// resume returns text from a cursor's offset.
func resume(text string, offset int) (string, error) {
	if offset > len(text) || (offset < len(text) && !utf8.RuneStart(text[offset])) {
		return "", badCursor()
	}
	return text[offset:], nil
}

func isText(content string) bool {
	return strings.IndexByte(content, 0) < 0 && utf8.ValidString(content)
}
