package config

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/interlock/interlock/internal/adapterconfig"
)

// keys returns the value of each key below path, named as docs/settings.md does.
func keys(path string, value reflect.Value) map[string]reflect.Value {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[*adapterconfig.Credential](): // it has a section of its own
		return map[string]reflect.Value{strings.TrimPrefix(path, "."): value}
	case kind == reflect.Pointer:
		return keys(path, reflect.Zero(value.Type().Elem()))
	case kind == reflect.Slice:
		return keys(path+"[]", reflect.Zero(value.Type().Elem()))
	case kind != reflect.Struct || value.Type() == reflect.TypeFor[yaml.Node]():
		return map[string]reflect.Value{strings.TrimPrefix(path, "."): value}
	}
	found := map[string]reflect.Value{}
	for field, value := range value.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" {
			maps.Copy(found, keys(path+"."+key, value))
		}
	}
	return found
}

var tableRow = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|([^|]*)\\|")

// documented returns the default that a section of the page gives for each key.
func documented(t *testing.T, heading string) map[string]string {
	page, err := os.ReadFile("../../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	defaults := map[string]string{}
	for _, row := range tableRow.FindAllStringSubmatch(section, -1) {
		defaults[row[1]] = row[2]
	}
	return defaults
}

func TestEveryKeyIsDocumentedWithItsDefault(t *testing.T) {
	for heading, defaults := range map[string]any{
		"interlock.yaml":    *Default(),
		"An adapter's file": adapterconfig.File{Limits: adapterconfig.Limits{ResultBytes: adapterconfig.DefaultResultBytes}},
		"A credential":      adapterconfig.Credential{},
	} {
		rows := documented(t, heading)
		for key, value := range keys("", reflect.ValueOf(defaults)) {
			want := fmt.Sprint(value)
			if duration, ok := value.Interface().(time.Duration); ok && duration%time.Minute == 0 {
				want = strings.Replace(strings.TrimSuffix(want, "0s"), "h0m", "h", 1)
			}
			if got, found := rows[key]; !found {
				t.Errorf("docs/settings.md has no row for %s under %q", key, heading)
			} else if !value.IsZero() && !strings.Contains(got, "`"+want+"`") {
				t.Errorf("docs/settings.md gives %s the default%s, but it is %s", key, got, want)
			}
			delete(rows, key)
		}
		for key := range rows {
			t.Errorf("docs/settings.md has a row for %s under %q, which is no key", key, heading)
		}
	}
}
