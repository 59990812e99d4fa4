package git

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

// cursor is where a page starts. It grants nothing: its commits are checked
// like any ref. Its numbers count redacted text, and it holds no text.
type cursor struct {
	commit string
	// base is the commit that git_diff compares with, where the caller named one.
	base string
	// item counts files, commits or branches; offset is a place within one.
	item, offset int
}

var cursorPattern = regexp.MustCompile(`^([0-9a-f]{40})?-([0-9a-f]{40})?-(\d{1,9})-(\d{1,9})$`)

func (c cursor) at(item, offset int) string {
	return fmt.Sprintf("%s-%s-%d-%d", c.commit, c.base, item, offset)
}

func parseCursor(text string) (cursor, error) {
	if text == "" {
		return cursor{}, nil
	}
	fields := cursorPattern.FindStringSubmatch(text)
	if fields == nil {
		return cursor{}, badCursor()
	}
	item, _ := strconv.Atoi(fields[3]) // the pattern admits only numbers
	offset, _ := strconv.Atoi(fields[4])
	return cursor{fields[1], fields[2], item, offset}, nil
}

func badCursor() error {
	return kit.Invalidf("cursor: must be the one from the previous page, with the other arguments unchanged")
}

// readArgs are the arguments that the tools which read a commit share.
type readArgs interface {
	GetRef() string
	GetPath() string
	GetCursor() string
}

// reading is a Read whose arguments have passed their checks.
type reading struct {
	view
	commit objects.Commit
	from   cursor
}

func (c *component) beginRead(ctx context.Context, call kit.Call, args readArgs) (r reading, err error) {
	if err := checkPath("path", args.GetPath()); err != nil {
		return r, err
	}
	if r.from, err = parseCursor(args.GetCursor()); err != nil {
		return r, err
	}
	if r.view, err = c.view(ctx, call); err != nil {
		return r, err
	}
	r.commit, err = r.resolvePinned(ctx, "ref", args.GetRef(), r.from.commit)
	r.from.commit = r.commit.ID.String()
	return r, err
}

// resolvePinned prefers the cursor's commit, so that pages fit together while a branch moves.
func (v view) resolvePinned(ctx context.Context, field, ref, pinned string) (objects.Commit, error) {
	if pinned != "" {
		field, ref = "cursor", pinned
	}
	return v.resolve(ctx, v.Scope, field, ref)
}

// existing returns what path names in the commit being read.
func (r reading) existing(path string) (objects.Entry, error) {
	entry, err := r.Lookup(r.commit.Tree, path)
	if err == nil && !entry.Exists() {
		err = kit.Rejectedf("path: %q is not found at commit %.7s", path, r.commit.ID)
	}
	return entry, err
}
