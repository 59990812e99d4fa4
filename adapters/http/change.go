package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	httpv1 "github.com/interlock/interlock/gen/interlock/tools/http/v1"
	"github.com/interlock/interlock/internal/redact"
)

const maxCreatedBytes = 256

func (a *api) preview(ctx context.Context, call kit.Call, args *httpv1.Request) (*kit.Preview, error) {
	c, err := a.admit(call, args)
	if err != nil {
		return nil, err
	}
	before, err := a.lookBefore(ctx, call, c)
	if err != nil {
		return nil, err
	}
	old := call.Redactor.JSON(before.state.GetFields().GetText())
	if strings.Contains(old, redact.Mark) {
		return nil, kit.Rejectedf("body: would be written over a secret, which only a person can change")
	}
	// Where the read-back would look the same afterwards, it can't tell whether the request did more.
	unchanged := proto.Equal(before.state, c.expected())
	verifiable := c.ReadBack != nil && (!unchanged || c.onlySets())
	p := &kit.Preview{
		Summary: fmt.Sprintf("Send %.200s", c.request()),
		Targets: []kit.Target{{Namespace: c.Namespace, Kind: "path", Name: c.target.Path()}},
		Digest:  a.digest(c, before.state), Before: before.state,
		Diff:    udiff.Unified("a"+c.target.Path(), "b"+c.target.Path(), indented(old), indented(string(c.body))),
		Facts:   &httpv1.RequestFacts{Route: c.Path, ReadBack: verifiable, Unchecked: c.unchecked, Cost: c.reserve},
		Classes: c.classes, Irreversible: c.irreversible, Undoable: c.undoable(call, before.state), Cost: c.reserve,
	}
	if before.path != "" {
		p.Targets[0].ReadArgs = &httpv1.Get{Path: before.path}
	}
	if c.reserve > 0 {
		p.Summary += fmt.Sprintf(", reserving a cost of %d", c.reserve)
	}
	switch {
	case c.ReadBack == nil:
		p.Summary += "; it is bound to no state, and can't be read back"
	case !verifiable:
		p.Summary += "; its read-back looks as expected already, so it can't be verified"
	case unchanged:
		p.Summary, p.After = fmt.Sprintf("Send nothing: %.200s would change nothing", c.request()), c.expected()
	default:
		p.After = c.expected()
	}
	return p, nil
}

func indented(document string) string {
	value := jsontext.Value(document)
	if value.Indent(jsontext.WithIndent("  ")) != nil {
		return document
	}
	return string(value) + "\n"
}

func (a *api) apply(ctx context.Context, call kit.Call, args *httpv1.Request, digest string) (any, error) {
	c, err := a.admit(call, args)
	if err != nil {
		return nil, err
	}
	before, err := a.lookBefore(ctx, call, c)
	switch {
	case err != nil:
		return nil, err
	case a.digest(c, before.state) != digest:
		return nil, kit.StateChangedf("%.200s, or its route, has changed since the preview", c.target.Path())
	case c.onlySets() && proto.Equal(before.state, c.expected()):
		return struct{}{}, nil
	}
	request := c.request()
	if c.ReadBack != nil && c.ReadBack.IfMatch {
		if request.header, err = before.precondition(); err != nil {
			return nil, err
		}
	}
	r, err := a.client.send(ctx, call, a.client.changes, request)
	switch {
	case err != nil:
		return nil, err
	case r.succeeded():
		return a.result(call, c, r), nil
	case r.status == http.StatusPreconditionFailed:
		return nil, kit.StateChangedf("%s", a.explain(call, r))
	case r.status/100 == 4:
		return nil, a.failure(call, r)
	}
	// A redirect or a server's error may come after the work was done.
	return nil, errors.New(a.explain(call, r))
}

func (f found) precondition() (http.Header, error) {
	switch {
	case !f.state.GetExists():
		return http.Header{"If-None-Match": {"*"}}, nil
	case f.etag == "":
		return nil, kit.Rejectedf("the route has if_match, but its read-back gives no ETag")
	}
	return http.Header{"If-Match": {f.etag}}, nil
}

// result always fits the cap, since the read-back may depend on it.
func (a *api) result(call kit.Call, c change, r reply) any {
	v := a.show(call, r)
	if c.creates() {
		id := valueAt(v.Body, c.ReadBack.Created)
		if json.Unmarshal(id, &v.Created) != nil && id.Kind() == '0' {
			v.Created = string(id)
		}
		if len(v.Created) > maxCreatedBytes {
			v.Created = ""
		}
	}
	var spent *int64
	if c.Cost != nil && len(c.Cost.Reported) > 0 {
		if total, err := c.Cost.Reported.total(r.body); err != nil {
			v.Unreported = fmt.Sprintf("the reply %v, so the cost that was reserved stands", err)
		} else {
			spent = &total
		}
	}
	if !v.fits(call.MaxBytes) {
		v.Omitted = "the rest of the reply, which is over the cap"
		v, _ = v.page("", call.MaxBytes) // only a cursor can be wrong
		v.Cursor = ""
	}
	if spent == nil {
		return v
	}
	return kit.Metered{Result: v, Cost: *spent}
}
