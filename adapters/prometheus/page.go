package prometheus

import (
	"fmt"
	"maps"
	"time"

	"github.com/interlock/interlock/adapters/kit"
)

const cursorLife = time.Hour

// cursor keeps the first page's clock, so that "15m" is the same moment on every page.
type cursor struct {
	offset int
	now    time.Time
}

func (c cursor) String() string { return fmt.Sprintf("%d@%d", c.offset, c.now.Unix()) }

func parseCursor(text string) (cursor, error) {
	now := time.Now()
	if text == "" {
		return cursor{now: now.Truncate(time.Second)}, nil
	}
	var c cursor
	var seconds int64
	_, err := fmt.Sscanf(text, "%d@%d", &c.offset, &seconds)
	if c.now = time.Unix(seconds, 0); err != nil || c.offset < 0 || c.String() != text || now.Sub(c.now).Abs() > cursorLife {
		return c, kit.Invalidf("cursor: is not from a page of the last hour; start again without it")
	}
	return c, nil
}

// page is every Read's result.
type page struct {
	Summary any    `json:"summary"`
	Items   []any  `json:"items"`
	Cursor  string `json:"cursor,omitempty"`
}

// fill shows the items from the cursor on that fit the cap once they are redacted.
func fill[T any](call kit.Call, from cursor, summary any, items []T, show func(T) any) (kit.Result, error) {
	size := func(value any) int {
		text, _ := kit.Encode(value) // the kit reports what can't be encoded
		return max(len(text), len(call.Redactor.JSON(string(text))))
	}
	p := page{Summary: summary, Items: []any{}, Cursor: cursor{len(items), from.now}.String()}
	room := call.MaxBytes - size(p)
	p.Cursor = ""
	for i := from.offset; i < len(items); i++ {
		item := show(items[i])
		if room -= size(item) + len(","); room >= 0 {
			p.Items = append(p.Items, item)
			continue
		}
		if i == from.offset {
			return kit.Result{}, kit.Rejectedf("item %d doesn't fit the cap of %d bytes; ask for fewer labels, or go past it with the cursor %s", i+1, call.MaxBytes, cursor{i + 1, from.now})
		}
		p.Cursor = cursor{i, from.now}.String()
		break
	}
	return kit.Result{Value: p, Truncated: p.Cursor != ""}, nil
}

func itself[T any](item T) any { return item }

const maxTextRunes = 500

// shorten redacts first, since half a secret wouldn't be recognised.
func shorten(call kit.Call, text string) string {
	if len(text) <= maxTextRunes {
		return text
	}
	if runes := []rune(call.Redactor.Text(text)); len(runes) > maxTextRunes {
		return string(runes[:maxTextRunes]) + "…"
	}
	return call.Redactor.Text(text)
}

func shortenAll(call kit.Call, texts map[string]string) map[string]string {
	texts = maps.Clone(texts)
	for name, text := range texts {
		texts[name] = shorten(call, text)
	}
	return texts
}
