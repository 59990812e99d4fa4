// Package settings reads the YAML files that operators write. It is strict,
// and each error names the file and line.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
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
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return root, root.parserError(err)
		case document.Content[0].ShortTag() == "!!null":
			continue
		case root.node != nil:
			return root, fmt.Errorf("%s:%d: a second YAML document begins here; merge the two", file, document.Line)
		}
		root.node = document.Content[0]
	}
}

var parserLine = regexp.MustCompile(`(?s)^(?:unmarshal errors:\s+)?line (\d+): (.*)`)

func (v Value) parserError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "alphabetic or numeric character") {
		message += ` (write a pattern that starts with * in quotes: "*")`
	}
	if match := parserLine.FindStringSubmatch(message); match != nil {
		return fmt.Errorf("%s:%s: %s", v.file, match[1], match[2])
	}
	return fmt.Errorf("%s: %s", v.file, message)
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
			if parent != nil && parent.Kind == yaml.SequenceNode && step < len(parent.Content) {
				v.node = parent.Content[step]
				v.line = v.node.Line
			}
		case string:
			v.path = strings.TrimPrefix(v.path+"."+step, ".")
			for i := 0; parent != nil && parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
				if key := parent.Content[i]; key.Value == step {
					v.node, v.line = parent.Content[i+1], key.Line
					break
				}
			}
		}
	}
	return v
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

// Errorf returns an error that names this place.
func (v Value) Errorf(format string, args ...any) error {
	place := fmt.Sprintf("%s:%d", v.file, v.line)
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
