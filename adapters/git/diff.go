package git

import (
	"context"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

type diffResult struct {
	Commit       string `json:"commit"`
	Base         string `json:"base,omitempty"`
	FilesChanged int    `json:"files_changed"`
	paging
	Diff string `json:"diff"`
}

func (c *component) diff(ctx context.Context, call kit.Call, args *gitv1.Diff) (kit.Result, error) {
	r, err := c.beginRead(ctx, call, args)
	if err != nil {
		return kit.Result{}, err
	}
	base, err := r.diffBase(ctx, args.GetBase())
	if err != nil {
		return kit.Result{}, err
	}
	changes, err := r.changes(ctx, base.Tree, r.commit.Tree, args.GetPath())
	if err != nil {
		return kit.Result{}, err
	}
	p := newPage(call)
	out := diffResult{Commit: r.from.commit, Base: idText(base.ID), FilesChanged: len(changes)}
	if r.from.item > len(changes) {
		return kit.Result{}, badCursor()
	}
	changes = changes[r.from.item:]
	patches, err := fillPage(ctx, len(changes), p.room+r.from.offset, func(i int) (patch, int, error) {
		made, err := r.patch(changes[i], r.content)
		return made, len(made.Text), err
	})
	if err != nil {
		return kit.Result{}, err
	}
	// The patches either are all there, or overfill the page.
	var text strings.Builder
	offset := r.from.offset
	for i, patch := range patches {
		rest, err := resume(patch.Text, offset)
		if err != nil {
			return kit.Result{}, err
		}
		taken := p.take(rest)
		text.WriteString(taken)
		p.redacted = p.redacted || patch.redacted
		if len(taken) < len(rest) {
			p.Cursor = r.from.at(r.from.item+i, offset+len(taken))
			break
		}
		offset = 0
	}
	out.paging, out.Diff = p.paging, text.String()
	return p.result(out), nil
}

// diffBase needs no scope check for a parent, which is in the same history.
func (r *reading) diffBase(ctx context.Context, ref string) (objects.Commit, error) {
	if ref == "" && r.from.base == "" {
		return r.Commit(r.commit.FirstParent())
	}
	base, err := r.resolvePinned(ctx, "base", ref, r.from.base)
	r.from.base = base.ID.String()
	return base, err
}

func idText(id objects.ID) string {
	if id.IsZero() {
		return ""
	}
	return id.String()
}
