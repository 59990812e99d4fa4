package objects

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// ClashError names a path that a change needs as both a file and a folder.
type ClashError struct{ Path string }

func (e *ClashError) Error() string {
	return fmt.Sprintf("%q can't be both a file and a folder", e.Path)
}

// Rewrite returns the tree that results from changes, and the trees to store
// for it. It writes nothing.
func (s Store) Rewrite(tree ID, changes []Change) (ID, []Object, error) {
	var made []Object
	root, err := s.rewrite(Entry{Folder, tree}, "", changes, &made)
	if err == nil && !root.Exists() {
		made = append(made, encodeTree(nil))
		root.ID = encodeTree(nil).ID()
	}
	return root.ID, made, err
}

// rewrite returns the zero Entry for a folder that is left empty.
func (s Store) rewrite(folder Entry, prefix string, changes []Change, made *[]Object) (Entry, error) {
	entries := map[string]Entry{}
	r := s.openTree(folder)
	for ; r.Exists(); r.next() {
		if entries[r.name].Exists() {
			// Rewriting would drop one of the two, unseen by the approver.
			return Entry{}, fmt.Errorf("tree %s is %w: it holds a name twice", folder.ID, errCorrupt)
		}
		entries[r.name] = r.Entry
	}
	if r.err != nil {
		return Entry{}, r.err
	}
	// Deletions come first and writes last, so a file can replace a folder or the reverse.
	below, written := map[string][]Change{}, map[string]Entry{}
	for _, change := range changes {
		switch name, _, nested := strings.Cut(change.Path[len(prefix):], "/"); {
		case nested:
			below[name] = append(below[name], change)
		case change.New.Exists():
			written[name] = change.New
		default:
			delete(entries, name)
		}
	}
	for name, changes := range below {
		if entries[name].Leaf().Exists() {
			return Entry{}, &ClashError{prefix + name}
		}
		var err error
		if entries[name], err = s.rewrite(entries[name], prefix+name+"/", changes, made); err != nil {
			return Entry{}, err
		}
	}
	for name, entry := range written {
		if entries[name].Mode == Folder {
			return Entry{}, &ClashError{prefix + name}
		}
		entries[name] = entry
	}
	if maps.DeleteFunc(entries, func(_ string, e Entry) bool { return !e.Exists() }); len(entries) == 0 {
		return Entry{}, nil
	}
	tree := encodeTree(entries)
	*made = append(*made, tree)
	return Entry{Folder, tree.ID()}, nil
}

func encodeTree(entries map[string]Entry) Object {
	keys := make([]string, 0, len(entries))
	for name, entry := range entries {
		keys = append(keys, sortKey(name, entry.Mode))
	}
	slices.Sort(keys)
	var data []byte
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		entry := entries[name]
		data = append(strconv.AppendUint(data, uint64(entry.Mode), 8), ' ')
		data = append(append(append(data, name...), 0), entry.ID[:]...)
	}
	return Object{plumbing.TreeObject, string(data)}
}
