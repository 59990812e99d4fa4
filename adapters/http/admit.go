package http

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/kit"
	httpv1 "github.com/interlock/interlock/gen/interlock/tools/http/v1"
	"github.com/interlock/interlock/internal/redact"
)

// change is an http_request that its route allows.
type change struct {
	match
	body jsontext.Value
	// checked holds the body's fields that the read-back compares, and unchecked names the rest.
	checked   object
	unchecked []string
	reserve   int64
}

// admit judges a request by its route alone. It sends nothing.
func (a *api) admit(call kit.Call, args *httpv1.Request) (c change, err error) {
	if c.match, err = a.routes.find(call.Scope, strings.ToUpper(args.GetMethod()), args.GetPath()); err != nil {
		return c, err
	}
	c.body, c.checked = jsontext.Value(args.GetBody().GetText()), object{}
	fields, isObject := asObject(c.body)
	switch text := string(c.body); {
	case c.isRead():
		return c, kit.Invalidf("method: the route %s is a read, so call it with http_get", c.declaration)
	case text == "":
	case c.safe():
		return c, kit.Invalidf("body: a %s has none", c.Method)
	case !isObject && (c.Fields != nil || c.ReadBack != nil):
		return c, kit.Invalidf("body: must be a JSON object on the route %s; give the object itself, and not a string that holds it", c.declaration)
	case strings.Contains(text, redact.Mark):
		return c, kit.Invalidf("body: holds %s, which would be written over a real value; leave that field out", redact.Mark)
	case call.Redactor.JSON(string(a.SecretFields.hide(c.body))) != text:
		return c, kit.Invalidf("body: holds a secret or a secret field, which only a person can change")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case c.Fields != nil && !slices.Contains(c.Fields, name):
			return c, kit.Invalidf("body: the route %s has no field %.80q; its fields are %v", c.declaration, name, c.Fields)
		case strings.EqualFold(name, "_method"):
			return c, kit.Invalidf("body: some servers take _method for the request's method, so it is never sent")
		case c.ReadBack == nil || c.Method == http.MethodDelete || slices.Contains(c.ReadBack.Ignore, name):
			c.unchecked = append(c.unchecked, name)
		default:
			c.checked[name] = fields[name]
		}
	}
	if c.Cost != nil {
		if c.reserve, err = c.Cost.Requested.total(c.body); err != nil {
			return c, kit.Invalidf("body: %v, by which its cost is reserved", err)
		}
		c.reserve += c.Cost.Reserve
	}
	return c, nil
}

func (c change) request() outgoing {
	return outgoing{method: c.Method, target: c.target, body: string(c.body)}
}

func (c change) creates() bool { return c.ReadBack != nil && c.ReadBack.Created != "" }

// onlySets reports that the request says nothing which its read-back doesn't show.
func (c change) onlySets() bool {
	return c.ReadBack != nil && !c.creates() && len(c.unchecked) == 0 && len(c.target.Query) == 0 &&
		(c.Method == http.MethodDelete || c.Method == http.MethodPatch && len(c.checked) > 0)
}
