package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/internal/settings"
)

type zone struct {
	Tools []string `yaml:"tools"`
	Open  bool     `yaml:"open"`
}

type example struct {
	Name  string           `yaml:"name"`
	Count int64            `yaml:"count"`
	Size  uint             `yaml:"size"`
	Wait  time.Duration    `yaml:"wait"`
	Zones map[string]*zone `yaml:"zones"`
}

func decode(text string) (example, error) {
	into := example{Size: 7}
	root, err := settings.Parse("f.yaml", []byte(text))
	if err != nil {
		return into, err
	}
	return into, root.Decode(&into)
}

func TestUntidyYAMLReadsTheSameAsClean(t *testing.T) {
	const clean = "name: |\n  a\n  b\ncount: 9007199254740993\nwait: 5m\nzones:\n  dev:\n    tools: [\"git_*\"]\n    open: true\n"
	want := example{"a\nb\n", 9007199254740993, 7, 5 * time.Minute, map[string]*zone{"dev": {[]string{"git_*"}, true}}}
	commented := "# top\n\n" + strings.ReplaceAll(clean, "5m\n", "5m  # why\n\n   \n# more\n") + "\n# end"
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"comments":         commented,
		"no last newline":  strings.TrimSpace(clean),
		"document markers": "---\n" + clean + "---\n",
		"all at once":      "\ufeff" + strings.ReplaceAll(commented, "\n", "\r\n"),
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEmptyFileKeepsTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# nothing\n", "---\n", "size:\n"} {
		if got, err := decode(text); err != nil || got.Size != 7 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMistakesNameFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"title: a":                          "f.yaml:2: title: unknown key; the keys here are count, name, size, wait, zones",
		"zones:\n  dev:\n\n    tool: []":    "f.yaml:5: zones.dev.tool: unknown key",
		"zones:\n  dev: {<<: {tool: []}}":   "f.yaml:3: zones.dev.<<.tool: unknown key",
		"zones: [dev]":                      "f.yaml:2: zones: must be a mapping",
		"zones: {dev: {tools: a}}":          "f.yaml:2: zones.dev.tools: must be a list",
		"zones:\n d:\n  tools:\n  - a\n  -": "f.yaml:6: zones.d.tools[1]: is empty",
		"zones: {dev: {open: maybe}}":       "f.yaml:2: zones.dev.open: must be true or false",
		"name: [a]":                         "f.yaml:2: name: must be a single value",
		"count: 1.5":                        "f.yaml:2: count: must be a whole number",
		"size: 1.5":                         "f.yaml:2: size: must be a whole number",
		"size: -1":                          "f.yaml:2: size: must be a whole number",
		"wait: 30":                          "f.yaml:2: wait: must be a duration",
		"name: a\nname: b":                  `f.yaml:3: mapping key "name" already defined at line 2`,
		"name: a\n---\nname: b":             "f.yaml:3: a second YAML document",
		"zones:\n\tdev: {}":                 "f.yaml:3: found character",
		"name: a\nsize: *_read\ncount: 1":   "f.yaml:3: unknown anchor '_read' referenced (write a pattern",
		"name: caf\xe9\ncount: 1":           "f.yaml:2: invalid trailing UTF-8",
		"name: {{ template }}\ncount: 1":    "f.yaml:2: invalid map key",
		"name: a: b":                        "f.yaml:2: mapping values",
		"zones: {dev: {tools: [*]}}":        `f.yaml:2: did not find expected alphabetic or numeric character (write a pattern that starts with * in quotes`,
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			_, err := decode(strings.ReplaceAll("\ufeff# comment\n"+text, "\n", newline))
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%q: got %v, want %s", text, err, want)
			}
		}
	}
}

func TestMistakeOnTheFirstLineNamesIt(t *testing.T) {
	for _, text := range []string{"name: a: b", "name: @a", "title: a"} {
		if _, err := decode(text); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:1: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAliasesThatLoopOrMultiplyAreRefused(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, text := range []string{string(bomb), "zones: &z {<<: *z}", "zones: &z {<<: *z, a: {}, a: {}}"} {
		if _, err := settings.Parse("f.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:") {
			t.Errorf("%.30q: got %v", text, err)
		}
	}
}

// An adapter finds its options with At, so a merged setting must not vanish.
func TestAtFollowsAliasesAndMerges(t *testing.T) {
	root, err := settings.Parse("f.yaml", []byte("a: &a {k: 1}\nb: &b {k: 2}\nalias: *a\nmerge: {<<: *a}\nlist: {<<: [{j: 0}, *b, *a]}\nown: {<<: *a, k: 3}\n"))
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]int{"alias": 1, "merge": 1, "list": 2, "own": 3, "absent": 0} {
		var got int
		if err := root.At(key, "k").Decode(&got); err != nil || got != want {
			t.Errorf("%s: got %d, %v", key, got, err)
		}
	}
}

func TestErrorAtAMissingPlaceNamesTheNearestLine(t *testing.T) {
	root, err := settings.Parse("f.yaml", []byte("list:\n  - a: 1\n  - b: 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := root.At("list", 1, "name", 4).Errorf("is needed").Error(); got != "f.yaml:3: list[1].name[4]: is needed" {
		t.Error(got)
	}
}

func TestRelativePathsStartAtTheFilesFolder(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "f.yaml")
	if err := os.WriteFile(file, []byte("name: keys/a.pem"), 0o600); err != nil {
		t.Fatal(err)
	}
	var into example
	root, err := settings.Load(file, &into)
	if err != nil {
		t.Fatal(err)
	}
	absolute, empty := "/etc/a.pem", ""
	root.Resolve(&into.Name, &absolute, &empty)
	if into.Name != filepath.Join(dir, "keys", "a.pem") || absolute != "/etc/a.pem" || empty != "" {
		t.Errorf("got %q, %q and %q", into.Name, absolute, empty)
	}
}
