package repository

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/interlock/interlock/adapters/kit"
)

const (
	lockSuffix = ".lock"
	// lockPatience is far longer than Git holds a lock, unless it crashed.
	lockPatience = 3 * time.Second
)

// lock is a file that only one process can create, and that can replace its target.
type lock struct {
	file      *os.File
	target    string
	committed bool
}

// acquire waits for a lock, and never breaks one.
func acquire(ctx context.Context, target string) (*lock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for {
		held, err := createLock(target+lockSuffix, target)
		if !errors.Is(err, fs.ErrExist) {
			return held, err
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return nil, kit.Unavailablef("another process holds %s; if none is running, an operator must remove that file", filepath.Base(target)+lockSuffix)
		}
	}
}

func createLock(path, target string) (*lock, error) {
	file, err := createNew(path)
	return &lock{file: file, target: target}, err
}

func createNew(path string) (*os.File, error) {
	return createIn(filepath.Dir(path), 0o666, func() (*os.File, error) {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // a valid name inside the repository
	})
}

// commit replaces the target, unless ctx has ended. An error means that it didn't.
func (l *lock) commit(ctx context.Context, content string) error {
	_, err := l.file.WriteString(content)
	if err = errors.Join(err, l.file.Sync(), l.file.Close(), ctx.Err()); err == nil {
		err = os.Rename(l.file.Name(), l.target)
	}
	l.committed = err == nil
	return err
}

func (l *lock) release() {
	// After a commit, a file of that name is someone else's lock.
	if !l.committed {
		_ = l.file.Close()
		_ = os.Remove(l.file.Name())
	}
}

// createIn makes a file and its folders. Each takes its permissions from the
// folder above, so a repository that a group shares stays usable by the group.
func createIn(folder string, most fs.FileMode, create func() (*os.File, error)) (file *os.File, err error) {
	// Git removes empty folders at any time.
	for range 10 {
		var mode fs.FileMode
		if mode, err = makeFolder(folder); err == nil {
			file, err = create()
		}
		if err == nil {
			_ = file.Chmod(mode & most) // some file systems have no permissions
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

func makeFolder(path string) (fs.FileMode, error) {
	info, err := os.Stat(path)
	if err == nil {
		return info.Mode(), nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	mode, err := makeFolder(filepath.Dir(path))
	if err != nil {
		return 0, err
	}
	if err := os.Mkdir(path, mode.Perm()); err != nil && !errors.Is(err, fs.ErrExist) {
		return 0, err
	}
	_ = os.Chmod(path, mode) // undoes the umask; fails harmlessly on a folder that another user just made
	return mode, syncFolder(filepath.Dir(path))
}

// syncFolder makes a rename durable. A folder that Git has since pruned needs nothing.
func syncFolder(path string) error {
	folder, err := os.Open(path) //nolint:gosec // inside the repository
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if runtime.GOOS != "windows" { // which can't sync a folder
		err = folder.Sync()
	}
	return errors.Join(err, folder.Close())
}

// removeIfEmpty never removes a file, as os.Remove would.
func removeIfEmpty(folder string) { _ = syscall.Rmdir(folder) }

func removeEmptyFolders(path string) {
	children, _ := os.ReadDir(path) // usually not a folder at all
	for _, child := range children {
		if child.IsDir() {
			removeEmptyFolders(filepath.Join(path, child.Name()))
		}
	}
	removeIfEmpty(path)
}
