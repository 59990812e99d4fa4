package repository

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock/interlock/adapters/git/internal/objects"
)

// Update implements [Repository], by the protocol that Git itself uses: take
// REF.lock, compare, then rename the lock over the ref.
func (l *Local) Update(ctx context.Context, _ string, u Update) error {
	dir, err := findGitDir(l.path)
	if err == nil {
		err = dir.writeObjects(ctx, u.Objects)
	}
	if err != nil {
		return NothingChanged(err)
	}
	ref := branchPrefix + u.Branch
	defer dir.pruneFolders(ref)
	held, err := acquire(ctx, dir.join(ref))
	if err != nil {
		return NothingChanged(err)
	}
	defer held.release()
	switch current, err := dir.lookup(ref); {
	case err != nil:
		return NothingChanged(err)
	case current != u.Old:
		return ErrMoved
	}
	if err := dir.CheckMovable(u.Branch); err != nil {
		return NothingChanged(err)
	}
	if u.New.IsZero() {
		return dir.deleteRef(ctx, ref, u.Confirm)
	}
	removeEmptyFolders(dir.join(ref))
	if err := held.commit(ctx, u.New.String()+"\n"); err != nil {
		return NothingChanged(err)
	}
	dir.appendReflog(ref, u)
	return syncFolder(filepath.Dir(dir.join(ref)))
}

// writeObjects returns once all are durable, so no crash leaves a ref dangling.
func (d gitDir) writeObjects(ctx context.Context, all []objects.Object) error {
	var group errgroup.Group
	group.SetLimit(8)
	for _, object := range all {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return writeObject(objects.LoosePath(d.join("objects"), object.ID()), object)
		})
	}
	return group.Wait()
}

func writeObject(path string, object objects.Object) error {
	// An object that is there already is only touched, which keeps git gc from pruning it.
	if os.Chtimes(path, time.Now(), time.Now()) != nil {
		file, err := createIn(filepath.Dir(path), 0o444, func() (*os.File, error) { return os.CreateTemp(filepath.Dir(path), "tmp_obj_") })
		if err != nil {
			return err
		}
		if err = errors.Join(object.WriteLoose(file), file.Sync(), file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
		if err != nil {
			return errors.Join(err, os.Remove(file.Name()))
		}
	}
	return syncFolder(filepath.Dir(path))
}

// deleteRef removes the packed line first, or an older tip would show through.
// It holds packed-refs.lock to the end, so git pack-refs can't bring the ref back.
func (d gitDir) deleteRef(ctx context.Context, ref string, confirm func() error) error {
	held, err := acquire(ctx, d.join(packedRefs))
	if err != nil {
		return NothingChanged(err)
	}
	defer held.release()
	if confirm != nil {
		if err := confirm(); err != nil {
			return NothingChanged(err)
		}
	}
	packed, err := readOptional(d.join(packedRefs))
	if err = errors.Join(err, ctx.Err()); err != nil {
		return NothingChanged(err)
	}
	if start, end := findPacked(packed, ref); start != end {
		if strings.HasPrefix(packed[end:], "^") { // the commit behind a tag object
			end += strings.IndexByte(packed[end:], '\n') + 1
		}
		if err := d.replacePacked(ctx, packed[:start]+packed[end:]); err != nil {
			return NothingChanged(err)
		}
		if err := syncFolder(d.path); err != nil {
			return err
		}
	}
	removeEmptyFolders(d.join(ref))
	if err := os.Remove(d.join(ref)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(d.join("logs/" + ref)) // most branches of a bare repository have none
	return syncFolder(filepath.Dir(d.join(ref)))
}

func (d gitDir) replacePacked(ctx context.Context, text string) error {
	staged := d.join(packedRefs + ".new")
	_ = os.Remove(staged) // what a crash left; the caller holds the lock that guards it
	held, err := createLock(staged, d.join(packedRefs))
	if err != nil {
		return err
	}
	defer held.release()
	return held.commit(ctx, text)
}

// appendReflog starts a reflog where Git would by default. It is a courtesy:
// the audit log is the record.
func (d gitDir) appendReflog(ref string, u Update) {
	log := d.join("logs/" + ref)
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND, 0) //nolint:gosec // a valid name inside the repository
	if errors.Is(err, fs.ErrNotExist) && !d.bare {
		file, err = createNew(log)
	}
	if err == nil {
		fmt.Fprintf(file, "%s %s %s\tinterlock: %s\n", u.Old, u.New, u.By, u.ActionID)
		_ = file.Close()
	}
}

// pruneFolders removes the empty folders above a ref, which would be in the
// way of a branch with that name.
func (d gitDir) pruneFolders(ref string) {
	for folder := path.Dir(ref); strings.HasPrefix(folder, branchPrefix); folder = path.Dir(folder) {
		removeIfEmpty(d.join(folder))
		removeIfEmpty(d.join("logs/" + folder))
	}
}
