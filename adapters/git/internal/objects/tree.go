package objects

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Mode is the kind of a tree's entry.
type Mode uint32

// The modes that Git knows.
const (
	Folder     Mode = 0o40000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// Kind returns the mode without its permissions.
func (m Mode) Kind() Mode { return m & 0o170000 }

// IsFile reports whether the mode is that of an ordinary file, executable or not.
func (m Mode) IsFile() bool { return m.Kind() == Regular.Kind() }

// Entry is what a path names. The zero value means that it names nothing.
type Entry struct {
	Mode Mode
	ID   ID
}

// Exists reports whether the path names anything.
func (e Entry) Exists() bool { return e.Mode != 0 }

// Leaf returns the entry unless it is a folder.
func (e Entry) Leaf() Entry {
	if e.Mode == Folder {
		return Entry{}
	}
	return e
}

// treeReader steps through a tree's entries without allocating.
type treeReader struct {
	Entry
	name, rest string
	err        error
}

// openTree starts at the first entry. All but a folder reads as empty.
func (s Store) openTree(e Entry) treeReader {
	var r treeReader
	if e.Mode == Folder && !e.ID.IsZero() {
		r.rest, r.err = s.read(e.ID, plumbing.TreeObject)
	}
	r.next()
	return r
}

// next moves to the next entry, or to the zero Entry at the end.
func (r *treeReader) next() {
	if r.Entry = (Entry{}); r.rest == "" || r.err != nil {
		return
	}
	var mode Mode
	i := 0
	for ; i < len(r.rest) && '0' <= r.rest[i] && r.rest[i] <= '7'; i++ {
		mode = mode<<3 | Mode(r.rest[i]-'0')
	}
	end := strings.IndexByte(r.rest, 0)
	if mode == 0 || end <= i+1 || r.rest[i] != ' ' || len(r.rest) <= end+idBytes {
		r.err = fmt.Errorf("a tree is %w", errCorrupt)
		return
	}
	r.Mode, r.name = mode, r.rest[i+1:end]
	copy(r.ID[:], r.rest[end+1:])
	r.rest = r.rest[end+1+idBytes:]
}

// sortKey gives Git's order, in which a folder's name ends in a slash.
func sortKey(name string, mode Mode) string {
	if mode == Folder {
		return name + "/"
	}
	return name
}

func (s Store) child(folder Entry, name string) (Entry, error) {
	r := s.openTree(folder)
	for r.Exists() && r.name != name {
		r.next()
	}
	return r.Entry, r.err
}

// Lookup finds path in a tree; the empty path is the tree itself. It goes
// through folders only, never through a symlink or into a submodule.
func (s Store) Lookup(tree ID, path string) (entry Entry, err error) {
	entry = Entry{Folder, tree}
	for path != "" && err == nil {
		var name string
		name, path, _ = strings.Cut(path, "/")
		entry, err = s.child(entry, name)
	}
	return entry, err
}

// sameAt reports whether two trees agree on path. It stops at the first folder that they share.
func (s Store) sameAt(treeA, treeB ID, path string) (bool, error) {
	a, b := Entry{Folder, treeA}, Entry{Folder, treeB}
	for path != "" && a != b {
		var name string
		var errA, errB error
		name, path, _ = strings.Cut(path, "/")
		a, errA = s.child(a, name)
		b, errB = s.child(b, name)
		if err := errors.Join(errA, errB); err != nil {
			return false, err
		}
	}
	return a == b, nil
}

// Change is a path that differs between two trees. Neither side is a folder.
type Change struct {
	Path     string
	Old, New Entry
}

const maxPathBytes = 16 << 10

// Compare visits, in Git's order, what differs at or below path between two
// trees. Against the zero tree, that is every file. visit may return [ErrStop].
func (s Store) Compare(ctx context.Context, oldTree, newTree ID, path string, visit func(Change) error) error {
	before, oldErr := s.Lookup(oldTree, path)
	after, newErr := s.Lookup(newTree, path)
	if err := errors.Join(oldErr, newErr); err != nil {
		return err
	}
	return unlessStop(s.compare(ctx, Change{path, before, after}, visit))
}

func (s Store) compare(ctx context.Context, c Change, visit func(Change) error) error {
	if leaves := (Change{c.Path, c.Old.Leaf(), c.New.Leaf()}); leaves.Old != leaves.New {
		if err := visit(leaves); err != nil {
			return err
		}
	}
	if c.Old == c.New || (c.Old.Mode != Folder && c.New.Mode != Folder) {
		return nil
	}
	if len(c.Path) > maxPathBytes {
		return errors.New("the repository's folders are nested too deeply")
	}
	if c.Path != "" {
		c.Path += "/"
	}
	before, after := s.openTree(c.Old), s.openTree(c.New)
	for (before.Exists() || after.Exists()) && before.err == nil && after.err == nil {
		if name, oldEntry, newEntry := takeFirst(&before, &after); oldEntry != newEntry {
			if err := s.compare(ctx, Change{c.Path + name, oldEntry, newEntry}, visit); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return errors.Join(before.err, after.err)
}

// takeFirst takes the entry that sorts first, from both trees if both have it.
func takeFirst(a, b *treeReader) (name string, fromA, fromB Entry) {
	order := 0
	switch {
	case !a.Exists():
		order = 1
	case !b.Exists():
		order = -1
	case a.name != b.name || a.Mode != b.Mode:
		order = strings.Compare(sortKey(a.name, a.Mode), sortKey(b.name, b.Mode))
	}
	if order <= 0 {
		name, fromA = a.name, a.Entry
		a.next()
	}
	if order >= 0 {
		name, fromB = b.name, b.Entry
		b.next()
	}
	return name, fromA, fromB
}
