package http

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
)

const thingRoutes = `secret_fields: [password], routes: [{method: GET, path: "/things/{id}"}, {method: GET, path: /things/keys, namespace: keys},
  {method: PATCH, path: "/things/{id}", fields: [name, note, key, password], read_back: {ignore: [note], if_match: true}},
  {method: POST, path: /things, read_back: {path: "/things/{created}", created: /id}}, {method: POST, path: "/things/{id}", read_back: {}}]`

func TestOnlyARefusalOrNoConnectionMeansThatNothingChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, `routes: [{method: GET, path: /200}, {method: GET, path: /drop, class: publish}, {method: POST, path: "/{x}"}]`, func(w http.ResponseWriter, q *http.Request) {
		status, err := strconv.Atoi(path.Base(q.URL.Path))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	})
	for _, c := range []struct{ method, path, status string }{
		{"POST", "/422", "NOT_APPLIED"}, {"POST", "/429", "NOT_APPLIED"}, {"POST", "/502", "UNKNOWN"}, {"POST", "/drop", "UNKNOWN"},
		{"POST", "/412", "NOT_APPLIED"},
		// This leaves a used connection, on which Go would send the dropped GET again.
		{"POST", "/201", "APPLIED"}, {"GET", "/drop", "UNKNOWN"},
	} {
		r.get("/200")
		preview, applied := r.change(r.request(c.method, c.path, "null"))
		holds(t, applied.GetStatus().String(), "APPLY_STATUS_"+c.status)
		if holds(t, preview.GetSummary(), "can't be read back"); preview.GetAfterJson() != "" {
			t.Errorf("a route with no read-back expects %s", preview.GetAfterJson())
		}
		r.wantSeen("GET /v1/200", c.method+" /v1"+c.path)
	}
	r.Close()
	_, applied := r.change(r.request("POST", "/201", "null"))
	holds(t, applied.GetStatus().String(), "NOT_APPLIED")
}

func TestABodyIsHeldToItsRoute(t *testing.T) {
	t.Parallel()
	var got atomic.Value
	r := newRig(t, thingRoutes, func(w http.ResponseWriter, q *http.Request) {
		body, _ := io.ReadAll(q.Body)
		got.Store(fmt.Sprint(string(body), q.Header["If-Match"], q.UserAgent()))
		w.Header().Set("Etag", `"v1"`)
		fmt.Fprintf(w, `{"name":"old","key":%q}`, readToken)
	})
	for body, complaint := range map[string]string{
		`{"admin":true}`: "no field", `"{\"name\":1}"`: "object itself", `{"name":"[REDACTED]"}`: "real value",
		`{"password":"x"}`: "secret", `{"name":"` + writeToken + `"}`: "secret",
	} {
		fails(t, r.Preview(r.request("PATCH", "/things/1", body)).GetFailure(), "INVALID_ARGUMENTS", complaint)
	}
	fails(t, r.Preview(r.request("POST", "/things", `{"_method":"DELETE"}`)).GetFailure(), "INVALID_ARGUMENTS", "_method")
	fails(t, r.Preview(r.request("PATCH", "/things/keys", `{"name":1}`)).GetFailure(), "OUT_OF_SCOPE", "read-back")
	r.wantSeen()
	fails(t, r.Preview(r.request("PATCH", "/things/1", `{"key":"x"}`)).GetFailure(), "REJECTED", "over a secret")

	call := r.request("PATCH", "/things/1", `{"name":9007199254740993,"note":"n"}`)
	preview, _ := r.change(call)
	holds(t, got.Load().(string), `{"name":9007199254740993,"note":"n"}["v1"]interlock `+call.GetActionId())
	holds(t, preview.GetDiff()+preview.GetFactsJson()+preview.GetAfterJson(), `-  "name": "old"`, `+  "note": "n"`, `"unchecked":["note"]`, `"fields":{"name":9007199254740993}`)
	// This server changes nothing, whatever it answers.
	holds(t, r.Observe(call, preview.GetBeforeJson(), "").GetStateJson(), `"fields":{"name":"old"}`)
}

func TestAReadBackThatWouldPassAnywayVerifiesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, thingRoutes, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Etag", `"v1"`)
		fmt.Fprint(w, `{"name":"same"}`)
	})
	for _, c := range [][2]string{{"POST", `{"name":"same"}`}, {"POST", "null"}, {"PATCH", `{"name":"same","note":"new"}`}} {
		if preview, _ := r.change(r.request(c[0], "/things/1", c[1])); preview.GetAfterJson() != "" {
			t.Errorf("%v would be verified: %v", c, preview)
		}
		r.wantSeen("GET /v1/things/1", "GET /v1/things/1", c[0]+" /v1/things/1")
	}
	if preview, _ := r.change(r.request("PATCH", "/things/1", `{"name":"same"}`)); preview.GetAfterJson() != preview.GetBeforeJson() {
		t.Errorf("got %v", preview)
	}
	r.wantSeen("GET /v1/things/1", "GET /v1/things/1")
}

func TestACreatedThingIsFoundOnlyOnItsRoute(t *testing.T) {
	t.Parallel()
	for id, found := range map[string]string{`9007199254740993`: "9007199254740993", `"a b"`: "a%20b", `"../admin"`: "", `"keys"`: "", `null`: ""} {
		r := newRig(t, thingRoutes, answering(`{"name":"new","long":"`+strings.Repeat("x", 20000)+`","id":`+id+`}`))
		call := r.request("POST", "/things", `{"name":"new"}`)
		preview, applied := r.change(call)
		r.wantSeen("POST /v1/things")
		observed := r.Observe(call, preview.GetBeforeJson(), applied.GetResultJson())
		if (observed.GetStateJson() == preview.GetAfterJson()) != (found != "") {
			t.Errorf("%s: observed %v", id, observed)
		}
		if found != "" {
			r.wantSeen("GET /v1/things/" + found)
		}
		r.wantSeen()
	}
}

func TestAnApprovalDoesNotOutliveItsRoutesPrice(t *testing.T) {
	t.Parallel()
	s := newServer(t, answering("{}"))
	s.Start()
	priced := func(reserve int) rig {
		file := adapterFile(t, "endpoint: "+s.URL, readToken, writeToken, fmt.Sprintf("%sroutes: [{method: POST, path: /a, cost: {reserve: %d}}]", loopback, reserve))
		return rig{adaptertest.Start(t, Adapter(), file, adaptertest.FloorDown), s, t}
	}
	r := priced(1)
	call := r.request("POST", "/a", "{}")
	digest := r.Preview(call).GetPreview().GetStateDigest()
	fails(t, priced(2).Apply(call, digest).GetFailure(), "STATE_CHANGED")
	r.wantSeen()
	priced(1).Apply(call, digest)
	r.wantSeen("POST /a")
}

func TestCostIsReservedFromTheRequestAndReadFromTheReply(t *testing.T) {
	t.Parallel()
	const route = `routes: [{method: POST, path: /chat, cost: {reserve: 10, requested: {/max_tokens: 0.07}, reported: {/usage/in: 0.07, /usage/out/0: 2}}}]`
	for reply, want := range map[string]string{
		`{"usage":{"in":100,"out":[3]}}`: "13", `{"usage":{"in":1,"out":[0]}}`: "1", `{"usage":{"in":0,"out":[0]}}`: "0", `{"usage":{"in":1e99,"out":[0]}}`: "1000000000000000000",
		`{"usage":{"in":100}}`: "none", `{"usage":{"in":-1,"out":[3]}}`: "none", `data: {}`: "none",
	} {
		r := newRig(t, route, answering(reply))
		preview, applied := r.change(r.request("POST", "/chat", `{"max_tokens":100}`))
		got := fmt.Sprint(applied.GetCost())
		if applied.Cost == nil {
			got = "none"
			holds(t, applied.GetResultJson(), "reserved stands")
		}
		if preview.GetCost() != 17 || got != want {
			t.Errorf("%s: reserved %d and reported %s, want 17 and %s", reply, preview.GetCost(), got, want)
		}
		fails(t, r.Preview(r.request("POST", "/chat", `{}`)).GetFailure(), "INVALID_ARGUMENTS", "/max_tokens")
	}
}
