package repository

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

// Local is a repository on disk, which Git may be using at the same time.
type Local struct {
	path  string
	cache *objects.Cache

	mu        sync.Mutex
	directory *objects.Directory
}

// NewLocal doesn't touch the repository, which needn't exist yet.
func NewLocal(path string, cache *objects.Cache) *Local { return &Local{path: path, cache: cache} }

// Close implements [Repository].
func (*Local) Close() error { return nil }

// Snapshot implements [Repository].
func (l *Local) Snapshot(context.Context, string) (*Snapshot, error) {
	dir, err := findGitDir(l.path)
	if err != nil {
		return nil, err
	}
	store, err := l.objectsIn(dir.join("objects")).Store()
	if err != nil {
		return nil, fmt.Errorf("the repository is %w", err)
	}
	shallow, err := readOptional(dir.join("shallow"))
	store.Shallow = map[objects.ID]bool{}
	for line := range strings.FieldsSeq(shallow) {
		id, _ := objects.ParseID(line)
		store.Shallow[id] = true
	}
	origin, originErr := readOptional(dir.join(originPrefix + "HEAD"))
	return &Snapshot{Store: store, refs: dir, Default: dir.head, FollowsCheckout: !dir.bare, OriginHead: branchNamedBy(origin, originPrefix)}, errors.Join(err, originErr)
}

// branchNamedBy returns the branch below prefix that a symbolic ref names, or "".
func branchNamedBy(text, prefix string) string {
	if branch, ok := strings.CutPrefix(strings.TrimSpace(text), "ref: "+prefix); ok && ValidName(branch) {
		return branch
	}
	return ""
}

func (l *Local) objectsIn(path string) *objects.Directory {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.directory == nil || l.directory.Path() != path {
		l.directory = objects.NewDirectory(path, l.cache)
	}
	return l.directory
}

// gitDir is the folder that all of a repository's work trees share.
type gitDir struct {
	path string
	bare bool
	head string
}

func (d gitDir) join(name string) string { return filepath.Join(d.path, filepath.FromSlash(name)) }

// findGitDir looks at path alone, never in the folders above it.
func findGitDir(path string) (gitDir, error) {
	dir := gitDir{path: path}
	if info, err := os.Stat(dir.join(".git")); err == nil && info.IsDir() {
		dir.path = dir.join(".git")
	} else {
		dir.follow(".git", "gitdir: ")
	}
	dir.follow("commondir", "")
	head, err := os.ReadFile(dir.join("HEAD"))
	if err == nil {
		_, err = os.Stat(dir.join("objects"))
	}
	if err != nil {
		return dir, kit.Unavailablef("no Git repository can be read at the endpoint: %v", err)
	}
	dir.head = branchNamedBy(string(head), branchPrefix)
	err = dir.readConfig()
	return dir, err
}

// follow moves to the folder that a file names, if there is such a file.
func (d *gitDir) follow(file, prefix string) {
	text, err := os.ReadFile(d.join(file))
	target, ok := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	switch {
	case err != nil || !ok:
	case filepath.IsAbs(target):
		d.path = target
	default:
		d.path = d.join(target)
	}
}

// readConfig picks out the few settings that matter here. go-git's parser
// would refuse the whole file over syntax that Git accepts in other settings.
func (d *gitDir) readConfig() error {
	text, err := readOptional(d.join("config"))
	section := ""
	for line := range strings.Lines(strings.ToLower(text)) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section, line, _ = strings.Cut(header, "]")
		}
		if comment := strings.IndexAny(line, "#;"); comment >= 0 {
			line = line[:comment]
		}
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, "\" \t\r\n")
		if section == "core" && key == "bare" {
			d.bare = value == "true"
		}
		if key != "" && !understood(section, key, value) {
			return unsupported(section + "." + key + " = " + value)
		}
	}
	return err
}

// understood is false for a setting that changes how the repository is stored.
func understood(section, key, value string) bool {
	switch section + "." + key {
	case "core.repositoryformatversion":
		return value == "0" || value == "1"
	case "extensions.objectformat":
		return value == "sha1"
	case "extensions.refstorage":
		return value == "files"
	case "extensions.noop", "extensions.preciousobjects", "extensions.partialclone", "extensions.worktreeconfig", "extensions.relativeworktrees":
		return true
	default:
		return section != "extensions"
	}
}

// CheckMovable refuses what git branch --force refuses: a branch that any work
// tree has checked out, or is rebasing or bisecting.
func (d gitDir) CheckMovable(branch string) error {
	linked, err := os.ReadDir(d.join("worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var trees []string
	if !d.bare {
		trees = append(trees, ".")
	}
	for _, tree := range linked {
		trees = append(trees, "worktrees/"+tree.Name())
	}
	for _, tree := range trees {
		for _, file := range []string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			text, err := readOptional(d.join(tree + "/" + file))
			if err != nil {
				return err
			}
			if strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "ref: "), branchPrefix) == branch {
				return kit.Rejectedf("branch %q is checked out in a work tree, so it can't be changed; use another branch", branch)
			}
		}
	}
	return nil
}
