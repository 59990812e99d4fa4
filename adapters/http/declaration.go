package http

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/http/internal/route"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/internal/tool"
)

// declaration is a route as the operator writes it.
type declaration struct {
	Method       string    `yaml:"method"`
	Path         string    `yaml:"path"`
	Namespace    string    `yaml:"namespace"`
	Query        []string  `yaml:"query"`
	Fields       []string  `yaml:"fields"`
	Class        string    `yaml:"class"`
	Irreversible *bool     `yaml:"irreversible"`
	ReadBack     *readBack `yaml:"read_back"`
	Cost         *cost     `yaml:"cost"`

	pattern      route.Pattern
	classes      []toolsv1.ApprovalClass
	irreversible bool
}

// readBack says where a change shows.
type readBack struct {
	Path string `yaml:"path"`
	// Created points, in the change's reply, to the value of {created} in Path.
	Created jsontext.Pointer `yaml:"created"`
	Ignore  []string         `yaml:"ignore"`
	IfMatch bool             `yaml:"if_match"`

	pattern route.Pattern
}

const (
	defaultNamespace = "api"
	createdName      = "created"
	noClass          = "none"
)

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func loadRoutes(source settings.Value, written []declaration) (all routes, _ error) {
	if len(written) == 0 {
		return nil, source.Errorf(`must list at least one, such as {method: GET, path: "/issues/{number}"}`)
	}
	for i := range written {
		d := &written[i]
		if err := d.prepare(source.At(i)); err != nil {
			return nil, err
		}
		for j, other := range all {
			if other.Method == d.Method && other.pattern.Overlaps(d.pattern) && other.pattern.Covers(d.pattern) == d.pattern.Covers(other.pattern) {
				return nil, source.At(i, "path").Errorf("shares paths with %s on line %d, and neither is the narrower", other, source.At(j).Line())
			}
		}
		all = append(all, d)
	}
	for i, d := range all {
		if d.ReadBack != nil && !slices.ContainsFunc(all, func(r *declaration) bool { return r.readsBack(d) && r.pattern.Covers(d.ReadBack.pattern) }) {
			return nil, source.At(i, "read_back").Errorf("needs a GET route for %s, in the namespace %s, with no class or cost", d.ReadBack.pattern, d.Namespace)
		}
	}
	return all, nil
}

func (d *declaration) prepare(at settings.Value) (err error) {
	d.Method, d.Namespace = strings.ToUpper(d.Method), cmp.Or(d.Namespace, defaultNamespace)
	// An empty key would otherwise quietly mean that there is no such guard.
	for _, key := range []string{"namespace", "fields", "class", "irreversible", "read_back", "cost"} {
		if node := at.At(key).Node(); node != nil && (node.ShortTag() == "!!null" || node.ShortTag() == "!!str" && node.Value == "") {
			return at.At(key).Errorf("is empty; give it a value, or leave the key out")
		}
	}
	if d.irreversible = d.Method == http.MethodDelete; d.irreversible {
		d.Class = cmp.Or(d.Class, "delete_data")
	}
	if d.Irreversible != nil {
		d.irreversible = *d.Irreversible
	}
	if d.Class != "" && d.Class != noClass {
		d.classes = []toolsv1.ApprovalClass{tool.ClassNamed(d.Class)}
	}
	switch {
	case !slices.Contains(methods, d.Method):
		return at.At("method").Errorf("must be one of %s", strings.Join(methods, ", "))
	case !adapterconfig.NamePattern.MatchString(d.Namespace):
		return at.At("namespace").Errorf("must be %s", adapterconfig.NameRule)
	case slices.Contains(d.classes, 0):
		return at.At("class").Errorf("%q is not an approval class, such as publish, send_message or spend_money; nor is it %s", d.Class, noClass)
	case d.safe() && (d.ReadBack != nil || d.Fields != nil):
		return at.Errorf("a %s route has no body, so it takes no fields or read_back", d.Method)
	}
	if d.pattern, err = route.ParsePattern(d.Path); err != nil {
		return at.At("path").Errorf("%w", err)
	}
	if d.Cost != nil {
		err = d.Cost.prepare(at.At("cost"))
	}
	if d.ReadBack != nil && err == nil {
		err = d.ReadBack.prepare(at.At("read_back"), d)
	}
	return err
}

func (b *readBack) prepare(at settings.Value, d *declaration) (err error) {
	if b.pattern, err = route.ParsePattern(cmp.Or(b.Path, d.Path)); err != nil {
		return at.At("path").Errorf("%w", err)
	}
	known := d.pattern.Names()
	if b.Created != "" {
		if !b.Created.IsValid() || d.Method == http.MethodDelete || slices.Contains(known, createdName) || !slices.Contains(b.pattern.Names(), createdName) {
			return at.At("created").Errorf("must be a JSON pointer, such as /id, to the value of a {%s} that only the read-back's path has; a DELETE has none", createdName)
		}
		known = append(known, createdName)
	}
	for _, name := range b.pattern.Names() {
		if !slices.Contains(known, name) {
			return at.At("path").Errorf("{%s} is not in the route's own path", name)
		}
	}
	if b.IfMatch && b.pattern.String() != d.Path {
		return at.At("if_match").Errorf("needs the read-back to be on the route's own path")
	}
	return nil
}

func (d *declaration) safe() bool { return d.Method == http.MethodGet || d.Method == http.MethodHead }

// isRead is false for a GET that needs a person or a budget: only a change can wait for those.
func (d *declaration) isRead() bool {
	return d.safe() && d.classes == nil && d.Cost == nil && !d.irreversible
}

// readsBack holds a preview to what its caller could have read with http_get.
func (d *declaration) readsBack(change *declaration) bool {
	return d.Method == http.MethodGet && d.isRead() && d.Namespace == change.Namespace
}

func (d *declaration) String() string {
	if len(d.Query) == 0 {
		return d.Method + " " + d.Path
	}
	return d.Method + " " + d.Path + "?" + strings.Join(d.Query, "&")
}

// terms says how the adapter has understood a route.
func (d *declaration) terms() string {
	if d.isRead() {
		return "a read in " + d.Namespace
	}
	terms := "a change in " + d.Namespace
	if d.classes != nil {
		terms += ", " + tool.ClassName(d.classes[0])
	}
	if d.irreversible {
		terms += ", irreversible"
	}
	if d.Fields != nil {
		terms += fmt.Sprint(", fields ", d.Fields)
	}
	if d.Cost != nil {
		terms += fmt.Sprint(", cost ", *d.Cost)
	}
	if d.ReadBack == nil {
		return terms + ", never verified"
	}
	return terms + ", read back at " + d.ReadBack.pattern.String()
}
