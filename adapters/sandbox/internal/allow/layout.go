package allow

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
)

// Layout lists a box's mounts, given what is in each of g.Mounts. Each one
// inside another covers something that exists, so none leaves a mount point.
func (g Grants) Layout(trees []workspace.Tree, readOnly bool) ([]box.Mount, error) {
	var all []box.Mount
	for i, m := range g.Mounts {
		m.Writable = m.Writable && !readOnly
		inner, err := g.inner(m, trees[i])
		if err != nil {
			return nil, err
		}
		inner["."] = box.Mount{Writable: m.Writable && !strings.Contains(m.Path+"/", "/.git/")}
		var hidden []string
		for _, name := range slices.Sorted(maps.Keys(inner)) {
			mount := inner[name]
			mount.Source, mount.Target = filepath.Join(m.Path, name), filepath.Join(m.Target, name)
			if slices.ContainsFunc(hidden, func(dir string) bool { return within(mount.Source, dir) }) {
				continue
			}
			if mount.Hidden {
				hidden = append(hidden, mount.Source)
			}
			all = append(all, mount)
		}
	}
	return all, nil
}

// inner gives the mounts that narrow m, by their paths within it.
func (g Grants) inner(m Entry, tree workspace.Tree) (map[string]box.Mount, error) {
	inner := map[string]box.Mount{}
	for name, file := range tree {
		switch {
		case file.Mode&(fs.ModeSocket|fs.ModeNamedPipe) != 0: // a way to a process outside
			inner[name] = box.Mount{Hidden: true}
		case !m.Writable || !workspace.IsGit(name):
		case file.Mode&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%s is a link, which can't be made read-only; replace it, or run read-only", filepath.Join(m.Path, name))
		default:
			inner[name] = box.Mount{}
		}
	}
	for _, path := range g.Denied {
		if name, inside := strings.CutPrefix(path, m.Path+string(os.PathSeparator)); inside {
			inner[name] = box.Mount{Hidden: true}
		}
	}
	if !m.Writable {
		return inner, nil
	}
	// A mount point can't be renamed. Otherwise one run could move a folder, and the next read what was denied in it.
	for _, name := range slices.Collect(maps.Keys(inner)) {
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			if _, mounted := inner[dir]; !mounted && !workspace.InGit(dir) {
				inner[dir] = box.Mount{Writable: true}
			}
		}
	}
	return inner, nil
}
