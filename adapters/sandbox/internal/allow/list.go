// Package allow decides what of the host's files a box gets.
package allow

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Entry is a path that the operator has named.
type Entry struct {
	Path string
	// Target is its place in the box. Empty: the same path.
	Target   string
	Writable bool
	// Origin is the flag or line that named it.
	Origin string
}

func (e Entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s %s", e.Origin, e.Path, fmt.Sprintf(format, args...))
}

// List is all that the operator has said about one component's files.
type List struct {
	Project        Entry
	Mounts, Denied []Entry
	// Files are those that the list was read from.
	Files []Entry
	// Private are Interlock's own files and folders.
	Private []string
}

// Absolute takes a relative path from dir, and ~ for the home folder.
func Absolute(dir, path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

// Read adds the entries of a KDL file.
func (l *List) Read(file string) error {
	raw, err := os.ReadFile(file) //nolint:gosec // the operator names the file
	if err != nil {
		return err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	blocks, err := parseKDL(string(text))
	if err != nil {
		return fmt.Errorf("%s:%w", file, err)
	}
	if len(blocks) == 0 { // perhaps cut short, and with it what it denied
		return fmt.Errorf("%s has no sandbox_allow { ... } block", file)
	}
	for _, block := range blocks {
		if block.name != "sandbox_allow" || len(block.properties) > 0 {
			return fmt.Errorf("%s:%d: expected sandbox_allow { ... }, found %q", file, block.line, block.name)
		}
		for _, n := range block.children {
			origin := fmt.Sprintf("%s:%d", file, n.line)
			if err := l.add(n, filepath.Dir(file), origin); err != nil {
				return fmt.Errorf("%s: %w", origin, err)
			}
		}
	}
	l.Files = append(l.Files, Entry{Path: file, Origin: "the allowlist"})
	return nil
}

var propertiesOf = map[string][]string{"mount": {"path", "mode", "target"}, "deny": {"path"}}

func (l *List) add(n node, dir, origin string) error {
	known := propertiesOf[n.name]
	if known == nil {
		return fmt.Errorf("%q is neither mount nor deny", n.name)
	}
	for _, key := range slices.Sorted(maps.Keys(n.properties)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%s has no property %q; it has %s", n.name, key, strings.Join(known, ", "))
		}
		if n.properties[key] == "" {
			return fmt.Errorf("%s is empty", key)
		}
	}
	mode := cmp.Or(n.properties["mode"], "ro")
	switch {
	case len(n.children) > 0:
		return fmt.Errorf("%s takes no block", n.name)
	case n.properties["path"] == "":
		return fmt.Errorf("%s needs a path", n.name)
	case mode != "ro" && mode != "rw":
		return fmt.Errorf("mode is %q; it must be ro or rw", mode)
	}
	path, err := Absolute(dir, n.properties["path"])
	entry := Entry{path, n.properties["target"], mode == "rw", origin}
	if n.name == "deny" {
		l.Denied = append(l.Denied, entry)
	} else {
		l.Mounts = append(l.Mounts, entry)
	}
	return err
}
