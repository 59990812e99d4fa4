package http

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/http/internal/route"
	"github.com/interlock/interlock/adapters/kit"
	httpv1 "github.com/interlock/interlock/gen/interlock/tools/http/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/internal/tool"
)

// found is what a read-back finds.
type found struct {
	state *httpv1.RequestState
	// path is empty where nothing was read.
	path, etag string
}

func present(fields object) *httpv1.RequestState {
	return &httpv1.RequestState{Exists: true, Fields: &toolsv1.JSON{Text: fields.text()}}
}

func (c change) expected() *httpv1.RequestState {
	if c.Method == http.MethodDelete {
		return &httpv1.RequestState{}
	}
	return present(c.checked)
}

// lookBefore has nothing to read for what doesn't exist yet, or never shows.
func (a *api) lookBefore(ctx context.Context, call kit.Call, c change) (found, error) {
	if c.ReadBack == nil || c.creates() {
		return found{state: &httpv1.RequestState{}}, nil
	}
	return a.look(ctx, call, c, c.values)
}

func (a *api) look(ctx context.Context, call kit.Call, c change, values route.Values) (found, error) {
	f := found{state: &httpv1.RequestState{}, path: c.ReadBack.pattern.Fill(values)}
	// A value may come from a reply, so the path is judged as a caller's would be.
	m, err := a.routes.find(everywhere, http.MethodGet, f.path)
	if err != nil || !m.readsBack(c.declaration) {
		return f, kit.OutOfScopef("the read-back %.200s is on no route that reads in the namespace %s", f.path, c.Namespace)
	}
	r, err := a.client.send(ctx, call, a.client.reads, outgoing{method: http.MethodGet, target: m.target, header: http.Header{"Cache-Control": {"no-cache"}}})
	if err != nil || r.status == http.StatusNotFound || r.status == http.StatusGone {
		return f, kit.NothingChanged(err)
	}
	if err := a.failure(call, r); err != nil {
		return f, err
	}
	fields := object{}
	if len(c.checked) > 0 {
		var all object
		isObject := r.body.IsValid()
		if isObject {
			all, isObject = asObject(a.SecretFields.hide(r.body))
		}
		if !isObject {
			return f, kit.Rejectedf("the read-back %.200s doesn't give a JSON object, so the body's fields can't be compared", f.path)
		}
		for name := range c.checked {
			fields[name] = all[name] // null where it is missing
		}
	}
	f.state, f.etag = present(fields), r.header.Get("Etag")
	return f, nil
}

// digest also covers where the request goes and what it reserves, which the operator may edit while an approval waits.
func (a *api) digest(c change, state *httpv1.RequestState) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s", a.client.endpoint, c.request(), c.reserve, tool.Complete(state))))
}

// undoable needs every old value: a null may have been a missing field, which many APIs won't put back.
func (c change) undoable(call kit.Call, before *httpv1.RequestState) bool {
	text := before.GetFields().GetText()
	old, _ := asObject(jsontext.Value(text))
	for _, value := range old {
		if value.Kind() == 'n' {
			return false
		}
	}
	return c.onlySets() && len(old) > 0 && c.Cost == nil && !c.irreversible && text != c.checked.text() && !strings.Contains(call.Redactor.JSON(text), redact.Mark)
}

func (a *api) observe(ctx context.Context, call kit.Call, args *httpv1.Request, trail kit.Trail) (*kit.Observation, error) {
	call.Scope = everywhere // a receipt is owed whatever became of the grant
	c, err := a.admit(call, args)
	if err != nil {
		return nil, err
	}
	if c.ReadBack == nil {
		return nil, kit.Rejectedf("the route %s has no read-back", c.declaration)
	}
	values := maps.Clone(c.values)
	if c.creates() {
		var result view
		if json.Unmarshal(trail.Result, &result) != nil || result.Created == "" {
			return nil, kit.Rejectedf("no reply gave %s, so what was created can't be found", c.ReadBack.Created)
		}
		values[createdName] = []string{result.Created}
	}
	before := &httpv1.RequestState{}
	now, err := a.look(ctx, call, c, values)
	if err = errors.Join(err, trail.DecodeBefore(before)); err != nil {
		return nil, err
	}
	observation := &kit.Observation{State: now.state}
	if c.undoable(call, before) {
		observation.Undo = &httpv1.Request{Method: c.Method, Path: c.target.String(), Body: before.GetFields()}
		observation.UndoDigest = a.digest(c, c.expected())
	}
	return observation, nil
}
