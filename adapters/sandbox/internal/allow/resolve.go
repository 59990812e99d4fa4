package allow

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Workspace is the project's place in the box.
const Workspace = "/workspace"

// Grants are a list's entries once they are checked, and their links resolved.
type Grants struct {
	// Mounts starts with the project.
	Mounts []Entry
	Denied []string
}

// Resolve checks the list against the files as they are now.
func (l List) Resolve() (g Grants, _ error) {
	project := l.Project
	project.Target, project.Writable = Workspace, true
	written, places := append([]Entry{project}, l.Mounts...), forbiddenPlaces(l.Private)
	for i, e := range written {
		resolved, err := e.resolve()
		if err == nil {
			err = checkGrantable(e, resolved, places)
		}
		if e.Target = filepath.Clean(cmp.Or(e.Target, e.Path)); err == nil && i > 0 {
			err = checkTarget(e, g.Mounts)
		}
		if err != nil {
			return g, err
		}
		e.Path = resolved
		g.Mounts = append(g.Mounts, e)
	}
	if info, err := os.Stat(g.Mounts[0].Path); err != nil || !info.IsDir() {
		return g, project.errorf("is not a folder")
	}
	for _, e := range slices.Concat(written, l.Files) {
		if err := g.checkOutOfReach(e); err != nil {
			return g, err
		}
	}
	for _, e := range l.Denied {
		if err := g.deny(e); err != nil {
			return g, err
		}
	}
	return g, nil
}

func (e Entry) resolve() (string, error) {
	resolved, err := filepath.EvalSymlinks(e.Path)
	if err != nil {
		return "", e.errorf("can't be found: %v", err)
	}
	return resolved, nil
}

// checkTarget keeps Podman from making a mount point in a folder of the host's.
func checkTarget(e Entry, earlier []Entry) error {
	if !filepath.IsAbs(e.Target) || e.Target == "/tmp" {
		return e.errorf("needs an absolute target other than /tmp, not %q", e.Target)
	}
	taken := []string{"/proc", "/sys", "/dev", "/run"}
	for _, other := range earlier {
		taken = append(taken, other.Target)
	}
	for _, other := range taken {
		if within(e.Target, other) || within(other, e.Target) {
			return e.errorf("has the target %s, which overlaps %s; give it another", e.Target, other)
		}
	}
	return nil
}

// checkOutOfReach keeps one run from changing what the next is given.
func (g Grants) checkOutOfReach(e Entry) error {
	resolved, err := e.resolve()
	for _, m := range g.Mounts {
		if err == nil && m.Writable && (passesThrough(e.Path, m.Path) || resolved == m.Path && e.Origin != m.Origin) {
			return e.errorf("is reached through %s, which the box can write; move it out", m.Path)
		}
	}
	return err
}

// deny refuses a path that is missing or in no mount: a misspelt one would hide nothing.
func (g *Grants) deny(e Entry) error {
	resolved, err := e.resolve()
	if err != nil {
		return err
	}
	for _, m := range g.Mounts {
		if within(m.Path, resolved) {
			return e.errorf("is denied, but %s grants %s; remove one of them", m.Origin, m.Path)
		}
		if m.Writable && resolved != e.Path && passesThrough(e.Path, m.Path) && !m.holdsDirectly(e.Path, resolved) {
			return e.errorf("goes through a link that the box can change; deny %s instead", resolved)
		}
	}
	if !slices.ContainsFunc(g.Mounts, func(m Entry) bool { return within(resolved, m.Path) }) {
		return e.errorf("is denied, but lies in no granted folder")
	}
	g.Denied = append(g.Denied, resolved)
	return nil
}

// holdsDirectly reports whether a path meets links only on its way to the mount, and none inside.
func (e Entry) holdsDirectly(path, resolved string) bool {
	for ; resolved != e.Path; path, resolved = filepath.Dir(path), filepath.Dir(resolved) {
		if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeSymlink != 0 || resolved == "/" {
			return false
		}
	}
	return !passesThrough(path, e.Path)
}
