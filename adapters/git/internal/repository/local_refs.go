package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

// A ref is a file of its own or, failing that, a line of packed-refs. Git
// packs a ref before it removes the file, so readers look in that same order.
const packedRefs = "packed-refs"

func (d gitDir) lookup(ref string) (objects.ID, error) {
	id, err := d.looseRef(ref)
	if err != nil || (!id.IsZero() && d.spelledExactly(ref)) {
		return id, err
	}
	packed, err := readOptional(d.join(packedRefs))
	start, end := findPacked(packed, ref)
	if err != nil || start == end {
		return objects.ID{}, err
	}
	text, _, _ := strings.Cut(packed[start:end], " ")
	return parseRef(ref, text)
}

// findPacked returns the range of a ref's line, which is empty if it has none.
func findPacked(packed, ref string) (start, end int) {
	suffix := " " + ref + "\n"
	i := strings.Index(packed, suffix)
	if i < 0 {
		return 0, 0
	}
	return strings.LastIndexByte(packed[:i], '\n') + 1, i + len(suffix)
}

func (d gitDir) looseRef(ref string) (objects.ID, error) {
	if info, err := os.Lstat(d.join(ref)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return objects.ID{}, notPlain(ref)
	}
	text, err := readOptional(d.join(ref))
	if err != nil || text == "" {
		return objects.ID{}, err
	}
	return parseRef(ref, strings.TrimSpace(text))
}

func parseRef(ref, text string) (objects.ID, error) {
	if id, ok := objects.ParseID(text); ok {
		return id, nil
	}
	return objects.ID{}, notPlain(ref)
}

// notPlain refuses an alias, which would be a way round scope and protection.
func notPlain(ref string) error {
	return kit.Rejectedf("%s is a symbolic or broken ref; name the branch that it stands for", ref)
}

// spelledExactly keeps a file system that ignores case from opening main as Main.
func (d gitDir) spelledExactly(ref string) bool {
	if _, err := os.Lstat(d.join("head")); err != nil {
		return true
	}
	found := false
	err := d.walkRefs(strings.Join(strings.SplitN(ref, "/", 3)[:2], "/"), func(name string) error {
		found = found || name == ref
		return nil
	})
	return found && err == nil
}

func (d gitDir) walkRefs(folder string, visit func(ref string) error) error {
	files, err := os.ReadDir(d.join(folder))
	if isAbsent(err) {
		return nil
	}
	for _, file := range files {
		switch ref := path.Join(folder, file.Name()); {
		case err != nil:
		case file.IsDir():
			err = d.walkRefs(ref, visit)
		default:
			err = visit(ref)
		}
	}
	return err
}

func (d gitDir) Branches(match func(string) bool) (map[string]objects.ID, error) {
	branches := map[string]objects.ID{}
	err := d.walkRefs(branchPrefix, func(ref string) error {
		name := strings.TrimPrefix(ref, branchPrefix)
		if !match(name) || !ValidName(name) {
			return nil
		}
		id, err := d.looseRef(ref)
		if _, alias := errors.AsType[*kit.Failure](err); alias || !id.IsZero() {
			branches[name], err = id, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	packed, err := readOptional(d.join(packedRefs))
	for line := range strings.Lines(packed) {
		text, name, isBranch := strings.Cut(strings.TrimSuffix(line, "\n"), " "+branchPrefix)
		if _, loose := branches[name]; isBranch && !loose && match(name) && ValidName(name) {
			branches[name], _ = parseRef(name, text)
		}
	}
	maps.DeleteFunc(branches, func(_ string, id objects.ID) bool { return id.IsZero() })
	return branches, err
}

// readOptional reads a file that needn't exist.
func readOptional(path string) (string, error) {
	text, err := os.ReadFile(path) //nolint:gosec // a fixed or valid name inside the repository
	if err != nil && !isAbsent(err) {
		return "", fmt.Errorf("the repository can't be read: %w", err)
	}
	return string(text), nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}
