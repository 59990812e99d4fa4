package install

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// withReadGrant returns data.yaml with a read-only zone, a role and a binding for a component.
func withReadGrant(ctx context.Context, folder policy.Folder, system, name string, readers Readers) ([]byte, error) {
	files, bundle, err := folder.Load(ctx)
	if err != nil {
		return nil, err
	}
	if zone := bundle.Zone(name).Name; zone != "" {
		return nil, fmt.Errorf("the policy already lists %s in zone %s, and would give it that zone's grants; choose another name", name, zone)
	}
	if readers.Namespaces == nil {
		readers.Namespaces = []string{"*"}
	}
	var tools []string
	for _, row := range table.Rows() {
		if row.System == system && row.Effect == tool.Read {
			tools = append(tools, row.Name)
		}
	}
	text, zone, role := string(files.GetFiles()["data.yaml"]), scalar(name), scalar(name+"-reader")
	for _, addition := range []entry{
		{"zones", name, fmt.Sprintf("%s: {components: [%[1]s], allow: [read]}", zone)},
		{"roles", name + "-reader", fmt.Sprintf(`%s: {zones: [%s], tools: [%s], namespaces: %s}`, role, zone, strings.Join(tools, ", "), quotedList(readers.Namespaces))},
		{"bindings", "", fmt.Sprintf("- {role: %s, subjects: %s}", role, quotedList(readers.Subjects))},
	} {
		if text, err = addEntry(filepath.Join(folder.Path, "data.yaml"), text, addition); err != nil {
			return nil, err
		}
	}
	files.Files["data.yaml"] = []byte(text)
	if _, err := policy.Compile(ctx, files, folder.Path); err != nil {
		return nil, fmt.Errorf("nothing was changed, because the policy with the new grants would not load: %w", err)
	}
	return []byte(text), nil
}

// entry is one line of a section. In a list it has no key.
type entry struct{ section, key, line string }

// addEntry inserts a line first in a section. It edits the text, because
// writing the YAML anew would lose the operator's layout.
func addEntry(file, text string, e entry) (string, error) {
	root, err := settings.Parse(file, []byte(text))
	if err != nil {
		return "", err
	}
	newline, indent, at := "\n", "  ", root.At(e.section)
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if !strings.HasSuffix(text, "\n") {
		text += newline
	}
	lines := strings.SplitAfter(text, "\n")
	switch node := at.Node(); {
	case node == nil:
		return text + e.section + ":" + newline + indent + e.line + newline, nil
	case e.key != "" && at.At(e.key).Node() != nil:
		return "", at.At(e.key).Errorf("exists already; choose another name")
	case node.Style&yaml.FlowStyle != 0:
		return "", at.Errorf("is written in brackets, so nothing was changed; write it one entry a line, and try again")
	case len(node.Content) > 0:
		indent = firstIndent(lines[at.Line():])
	}
	return strings.Join(slices.Insert(lines, at.Line(), indent+e.line+newline), ""), nil
}

// firstIndent reads the text, because the parser places a section at its anchor.
func firstIndent(lines []string) string {
	for _, line := range lines {
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' {
			indent, _, _ := strings.Cut(line, content)
			return indent
		}
	}
	return ""
}

// scalar quotes a name that YAML would take for something else, such as "null".
func scalar(name string) string {
	text, _ := yaml.Marshal(name) // strings always encode
	return strings.TrimSpace(string(text))
}

func quotedList(values []string) string {
	text, _ := json.Marshal(values) // strings always encode
	return string(text)
}
