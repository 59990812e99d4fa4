// Package workspace notes what is in a folder, to tell later what has changed.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxFiles = 500_000

// File is enough to notice any write: no process can set a file's change time.
type File struct {
	Mode          fs.FileMode
	Inode         uint64
	Size, Changed int64
}

// Tree holds a folder's entries by their paths within it.
type Tree map[string]File

// IsGit reports whether Git would take the path for a repository's own data.
func IsGit(name string) bool { return strings.EqualFold(filepath.Base(name), ".git") }

// InGit also holds for what is inside such a folder.
func InGit(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), IsGit) }

// Scan follows no link. Of a repository's own data it keeps only sockets and pipes.
// With an error it still returns all that it could read.
func Scan(ctx context.Context, root string) (Tree, error) {
	tree := Tree{}
	var unread error
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		var stat unix.Stat_t
		if err == nil {
			if path == root || InGit(filepath.Dir(name)) && entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) == 0 {
				return nil
			}
			err = unix.Lstat(path, &stat)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			unread = fmt.Errorf("%s can't be listed: %w", path, err)
		case len(tree) == maxFiles:
			return fmt.Errorf("%s has more than %d files", root, maxFiles)
		case entry.IsDir() || IsGit(name): // their times move with what is inside
			tree[name] = File{Mode: entry.Type() | fs.FileMode(stat.Mode).Perm(), Inode: stat.Ino}
		default:
			tree[name] = File{entry.Type() | fs.FileMode(stat.Mode).Perm(), stat.Ino, stat.Size, stat.Ctim.Nano()}
		}
		return ctx.Err()
	})
	return tree, errors.Join(err, unread)
}

// Changes are sorted paths. A folder's ends with a slash.
type Changes struct {
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
}

// Since compares the tree with an earlier one.
func (t Tree) Since(before Tree) (c Changes) {
	for name, file := range t {
		if old, existed := before[name]; !existed {
			c.Added = append(c.Added, file.label(name))
		} else if old != file {
			c.Changed = append(c.Changed, file.label(name))
		}
	}
	for name, file := range before {
		if _, remains := t[name]; !remains {
			c.Removed = append(c.Removed, file.label(name))
		}
	}
	slices.Sort(c.Added)
	slices.Sort(c.Changed)
	slices.Sort(c.Removed)
	return c
}

func (f File) label(name string) string {
	if f.Mode.IsDir() {
		return name + "/"
	}
	return name
}

// Disarm renames each .git that is new since before, whose hooks and settings
// Git would run on the host. No mount can prevent one without leaving a mount point.
func (t Tree) Disarm(root string, before Tree, suffix string) (renamed bool, err error) {
	for name, file := range t {
		if old, existed := before[name]; IsGit(name) && (!existed || old.Inode != file.Inode) {
			path := filepath.Join(root, name)
			// The command may have made the folder read-only.
			err = errors.Join(err, unlock(filepath.Dir(path)), os.Rename(path, path+suffix))
			renamed = true
		}
	}
	return renamed, err
}

func unlock(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o200 != 0 {
		return err
	}
	return os.Chmod(dir, info.Mode()|0o200)
}
