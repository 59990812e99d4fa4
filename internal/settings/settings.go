// Package settings reads the YAML files that operators write. It is strict,
// and each error names the file and line.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is a place in a YAML file.
type Value struct {
	file, path string
	line       int
	node       *yaml.Node // nil where the file has nothing at path
}

// Load reads a file into the struct that into points to. Fields that the file
// leaves out keep their values.
func Load(file string, into any) (Value, error) {
	text, err := os.ReadFile(file) //nolint:gosec // the operator names the file
	if err != nil {
		return Value{}, err
	}
	root, err := Parse(file, text)
	if err != nil {
		return Value{}, err
	}
	return root, root.Decode(into)
}

// Parse reads one YAML document.
func Parse(file string, text []byte) (Value, error) {
	root := Value{file: file, line: 1}
	var err error
	if root.node, err = parse(text); err == nil {
		return root, nil
	}
	if !parserLine.MatchString(err.Error()) {
		root.line = firstLineFailing(text)
	}
	return root, root.parserError(err)
}

func parse(text []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case document.Content[0].ShortTag() == "!!null":
			continue
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document begins here; merge the two", document.Line)
		}
		// Expanding it once refuses duplicate keys, and aliases that loop or
		// multiply, so that no later walk has to.
		if err := document.Decode(new(any)); err != nil {
			return nil, err
		}
		root = document.Content[0]
	}
}

// firstLineFailing places an error that the parser gives no line for: one on
// the first line, a bad alias, or a byte that isn't UTF-8.
func firstLineFailing(text []byte) int {
	lines := bytes.SplitAfter(text, []byte("\n"))
	return sort.Search(len(lines), func(count int) bool {
		_, err := parse(bytes.Join(lines[:count], nil))
		return err != nil && !parserLine.MatchString(err.Error())
	})
}

var parserLine = regexp.MustCompile(`(?s)^(?:yaml: )?(?:unmarshal errors:\s+)?line (\d+): (.*)`)

func (v Value) parserError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "alphabetic or numeric character") || strings.Contains(message, "unknown anchor") {
		message += ` (write a pattern that starts with * in quotes: "*")`
	}
	if strings.Contains(message, "cannot start any token") {
		message += " (indent with spaces, not tabs, and quote text that starts with @ or `)"
	}
	if match := parserLine.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("%s:%s: %s", v.file, match[1], match[2])
	}
	return v.Errorf("%s", message)
}

// At descends by keys (strings) and list positions (ints). Where there is no
// such place, the result keeps the line of the nearest one.
func (v Value) At(steps ...any) Value {
	for _, step := range steps {
		parent := v.Node()
		v.node = nil
		switch step := step.(type) {
		case int:
			v.path += fmt.Sprintf("[%d]", step)
			if parent != nil && parent.Kind == yaml.SequenceNode && 0 <= step && step < len(parent.Content) {
				v.node = parent.Content[step]
				v.line = v.node.Line
			}
		case string:
			v.path = strings.TrimPrefix(v.path+"."+step, ".")
			if key, value := entry(parent, step); key != nil {
				v.node, v.line = value, key.Line
			}
		}
	}
	return v
}

// entry finds a key in a mapping or, failing that, in those that it merges with <<.
func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.ShortTag() == "!!merge":
			merged = pair[1:]
		case key.Value == name:
			return key, value
		}
	}
	for _, other := range merged {
		if key, value := entry(cmp.Or(other.Alias, other), name); key != nil {
			return key, value
		}
	}
	return nil, nil
}

// Node returns the YAML at this place, or nil if there is none.
func (v Value) Node() *yaml.Node {
	if v.node != nil && v.node.Kind == yaml.AliasNode {
		return v.node.Alias
	}
	return v.node
}

// Line returns the line of this place; for an entry of a mapping, that of its key.
func (v Value) Line() int { return v.line }

// File is the path that the value was read from.
func (v Value) File() string { return v.file }

// Place is the file and the line.
func (v Value) Place() string { return fmt.Sprintf("%s:%d", v.file, v.line) }

// Errorf returns an error that names this place.
func (v Value) Errorf(format string, args ...any) error {
	place := v.Place()
	if v.path != "" {
		place += ": " + v.path
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// Resolve makes each path absolute, taking a relative one from the file's folder.
func (v Value) Resolve(paths ...*string) {
	for _, path := range paths {
		if *path == "" || filepath.IsAbs(*path) {
			continue
		}
		*path = filepath.Join(filepath.Dir(v.file), *path)
		if absolute, err := filepath.Abs(*path); err == nil {
			*path = absolute
		}
	}
}
