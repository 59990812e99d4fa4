package git

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/search"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/redact"
)

const maxMatchBytes = 512

type grepResult struct {
	Commit string `json:"commit"`
	paging
	Matches []match `json:"matches"`
}

// match is a matching line, a binary file that matches, or a file too large to search.
type match struct {
	Path     string `json:"path"`
	Line     int    `json:"line,omitzero"`
	Text     string `json:"text"`
	Cut      bool   `json:"cut,omitzero"`
	Binary   bool   `json:"binary,omitzero"`
	TooLarge bool   `json:"too_large,omitzero"`

	redacted bool
}

// leastSize is no more than the size of the match's JSON.
func (m match) leastSize() int { return len(`{"path":"","text":""},`) + len(m.Text) }

func (c *component) grep(ctx context.Context, call kit.Call, args *gitv1.Grep) (kit.Result, error) {
	pattern, err := search.Compile(args.GetPattern(), args.GetIgnoreCase())
	if err != nil {
		return kit.Result{}, kit.Invalidf("pattern: %v", err)
	}
	r, err := c.beginRead(ctx, call, args)
	if err == nil {
		_, err = r.existing(args.GetPath())
	}
	if err != nil {
		return kit.Result{}, err
	}
	files, err := r.changes(ctx, objects.ID{}, r.commit.Tree, args.GetPath())
	if err != nil {
		return kit.Result{}, err
	}
	if r.from.item > len(files) {
		return kit.Result{}, badCursor()
	}
	files = files[r.from.item:]
	p := newPage(call)
	found, err := fillPage(ctx, len(files), call.MaxBytes, func(i int) ([]match, int, error) {
		if i == 0 {
			return r.grepFile(ctx, pattern, files[i].New, r.from.offset)
		}
		return r.grepFile(ctx, pattern, files[i].New, 0)
	})
	if err != nil {
		return kit.Result{}, err
	}
	// The matches either are all there, or overfill the page.
	var matches []match
	for i := 0; i < len(found) && p.Cursor == ""; i++ {
		for _, m := range found[i] {
			if m.Path = p.show(files[i].Path); !p.fits(m) {
				p.Cursor = r.from.at(r.from.item+i, m.Line)
				break
			}
			matches, p.redacted = append(matches, m), p.redacted || m.redacted
		}
	}
	return p.result(grepResult{r.from.commit, p.paging, matches}), nil
}

// grepFile returns matches from firstLine on, until they overfill a page. The
// pattern meets only redacted text, so neither the answer nor the time that it
// takes can confirm a guess at a secret.
func (v view) grepFile(ctx context.Context, pattern *search.Pattern, file objects.Entry, firstLine int) (matches []match, size int, err error) {
	if !file.Mode.IsFile() {
		return nil, 0, nil
	}
	content, err := v.Blob(file.ID)
	if errors.Is(err, objects.ErrTooLarge) {
		return []match{{TooLarge: true}}, match{}.leastSize(), nil
	}
	if err != nil {
		return nil, 0, err
	}
	text := v.Redactor.Text(content)
	binary, redacted := sync.OnceValue(func() bool { return !isText(text) }), text != content
	for line := range pattern.Lines(text) {
		if binary() {
			return []match{{Binary: true}}, match{}.leastSize(), nil
		}
		if size > v.MaxBytes || ctx.Err() != nil {
			break
		}
		if line.Number >= firstLine {
			m := match{Line: line.Number, Text: line.Text, Cut: len(line.Text) > maxMatchBytes}
			if m.Cut {
				start := len(cutRunes(line.Text, max(0, pattern.Start(line)-maxMatchBytes/4)))
				m.Text = cutRunes(line.Text[start:], maxMatchBytes)
			}
			// A copy, so that a match doesn't keep its whole file in memory.
			m.Text, m.redacted = strings.Clone(m.Text), redacted && strings.Contains(m.Text, redact.Mark)
			matches, size = append(matches, m), size+m.leastSize()
		}
	}
	return matches, size, ctx.Err()
}
