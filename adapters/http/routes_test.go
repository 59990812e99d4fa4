package http

import (
	"math/rand/v2"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

const fileRoutes = `routes: [{method: GET, path: "/files/keys/{rest...}", namespace: keys}, {method: GET, path: "/files/{rest...}", query: [ref]},
  {method: GET, path: /files/export, class: bulk_download}, {method: HEAD, path: "/things/{id}/"}, {method: POST, path: "/things/{id}"}]`

func TestAPathIsSentInOneSpellingOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := newRig(t, fileRoutes, answering("{}"))
	for written, sent := range map[string]string{
		"/files/a/b.txt": "/files/a/b.txt", "/%66iles/a b": "/files/a%20b", "/files/café": "/files/caf%C3%A9",
		"/files/.github/a..b": "/files/.github/a..b", "/files/a?ref=x/../y z": "/files/a?ref=x%2F..%2Fy+z", "/files/a?": "/files/a",
	} {
		r.get(written)
		r.wantSeen("GET /v1" + sent)
		holds(t, r.resolve(r.Call("http_get", `{"path":"`+written+`"}`)).GetArgsJson(), `{"path":"`+sent+`"}`)
	}
	for written, complaint := range map[string]string{
		"/files/../admin": "dot", "/files/%2e%2E/admin": "dot", "/files/a%2f..": "separator", "/files/%252e": "separator", `/files/a\b`: "separator",
		"/files/..;/admin": "separator", "/files/a／b": "separator", "/files/export%20": "space", "/files/a%00": "control", "/files/%ff": "UTF-8",
		"//files/a": "//", "files/a": "start with /", "https://example.com/files/a": "start with /", "/files/a#b": "fragment", "/files/%zz": "escape",
		"/files/EXPORT": "spelt", "/files/ｅxport": "spelt", "/files/a:delete": "colon", "/files/export": "http_request",
		"/files/a?access_token=x": "access_token", "/files/a?ref=x;sudo=y": "malformed",
	} {
		fails(t, r.get(written).GetFailure(), "INVALID_ARGUMENTS", complaint)
	}
	for _, written := range []string{"/", "/admin", "/files", "/files/a/", "/things/1", "/things/1/"} {
		fails(t, r.get(written).GetFailure(), "OUT_OF_SCOPE", "GET /files/{rest...}?ref")
	}
	fails(t, r.Preview(r.request("DELETE", "/things/1", "null")).GetFailure(), "OUT_OF_SCOPE", "POST /things/{id}")
	fails(t, r.Preview(r.request("GET", "/files/a", "null")).GetFailure(), "INVALID_ARGUMENTS", "http_get")
	r.wantSeen()
	holds(t, r.Read(r.Call("http_get", `{"path":"/things/1/","head":true}`)).GetResultJson(), `"status":200`)
	r.wantSeen("HEAD /v1/things/1/")
}

func TestAWideRouteIsNoWayRoundANarrowOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, fileRoutes, answering("{}"))
	call := r.Call("http_get", `{"path":"/files/keys/a"}`)
	holds(t, strings.Join(r.resolve(call).GetNamespaces(), ""), "keys")
	call.Scope = []string{"api"}
	failure := r.Read(call).GetFailure()
	if fails(t, failure, "OUT_OF_SCOPE"); strings.Contains(failure.GetMessage(), "keys/{") {
		t.Errorf("a route outside the scope is listed: %v", failure)
	}
	r.wantSeen()
	preview, _ := r.change(r.request("get", "/files/export", "null"))
	holds(t, preview.String(), "APPROVAL_CLASS_BULK_DOWNLOAD")
	r.wantSeen("GET /v1/files/export")
}

// laxly reads a path as the most forgiving chain of proxies and servers would.
func laxly(sent string) string {
	for range 3 {
		if decoded, err := url.PathUnescape(sent); err == nil {
			sent = norm.NFKC.String(decoded)
		}
	}
	sent = strings.ReplaceAll(regexp.MustCompile(`(?s)[?#\x00].*|;[^/]*`).ReplaceAllString(sent, ""), `\`, "/")
	return strings.ToLower(regexp.MustCompile(`[. \t]+(/|$)`).ReplaceAllString(path.Clean(sent), "$1"))
}

func TestNoSpellingOfAPathLeavesItsRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t, fileRoutes, answering("{}"))
	pieces := []string{
		"/", "/", "/", "/", "a", "b", "é", "keys", "keys/", "KEYS", "ｋeys", "%6beys", "export", "Export", "..", ".", "%2e", "%2E%2e", "%252e", "%2f", "%252f", `\\`, "%5c",
		";", "%3b", "?", "%3f", "#", "%23", " ", "%20", "%09", "%00", "%0d%0a", "．", "‥", "／", "%", "%c0%ae", "@", "+", "admin",
	}
	random, sent := rand.New(rand.NewPCG(12, 0)), 0
	for range 3000 {
		written := "/files/"
		for range 1 + random.IntN(5) {
			written += pieces[random.IntN(len(pieces))]
		}
		call := r.Call("http_get", `{"path":"`+written+`"}`)
		call.Scope = []string{"api"}
		r.Read(call)
		for _, request := range r.take() {
			sent++
			rest, inside := strings.CutPrefix(laxly(strings.TrimPrefix(request, "GET ")), "/v1/files/")
			if !inside || rest == "" || rest == "export" || strings.HasPrefix(rest, "keys/") {
				t.Fatalf("%q was sent as %q", written, request)
			}
			call.ArgsJson = r.resolve(call).GetArgsJson()
			if want := `{"path":"` + strings.TrimPrefix(request, "GET /v1") + `"}`; call.GetArgsJson() != want || r.resolve(call).GetArgsJson() != want {
				t.Fatalf("%q was sent as %q, but rules see %s", written, request, call.GetArgsJson())
			}
		}
	}
	if sent < 200 {
		t.Errorf("only %d spellings passed", sent)
	}
}

func openFile(file string) (*kit.Service, error) {
	config, err := adapterconfig.Load(file)
	if err != nil {
		return nil, err
	}
	up, _ := floor.Resolve(adaptertest.FloorUp, false)
	return kit.Open(Adapter(), config, up)
}

func TestAMistakeInTheFileIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	const get = `{method: GET, path: "/a/{x}"}`
	for options, complaint := range map[string]string{
		`routes: []`:                                                                     "at least one",
		`routes: [{method: TRACE, path: /a}]`:                                            "method: must be one of",
		`routes: [{method: GET, path: "/a/*"}]`:                                          "{name}",
		`routes: [{method: GET, path: "/a/:id"}]`:                                        "{name}",
		`routes: [{method: GET, path: "/a/{x...}/b"}]`:                                   "must come last",
		`routes: [{method: GET, path: "/a/../b"}]`:                                       "dot",
		`routes: [{method: POST, path: /a, class: publsh}]`:                              "not an approval class",
		`routes: [{method: POST, path: /a, class: }]`:                                    "class: is empty",
		`routes: [{method: POST, path: /a, cost: {}}]`:                                   "reserve",
		`routes: [{method: POST, path: /a, cost: {reserve: 1, reported: {usage.n: 1}}}]`: "JSON pointer",
		`routes: [{method: POST, path: /a, cost: {reserve: 1, reported: {/n: -1}}}]`:     "negative",
		`routes: [{method: PUT, path: /a, read_back: {}}]`:                               "needs a GET route",
		`routes: [` + get + `, {method: PUT, path: /a/b, namespace: n, read_back: {}}]`:  "needs a GET route",
		`routes: [` + get + `, {method: PUT, path: /a, read_back: {path: "/a/{x}"}}]`:    "not in the route's own path",
		`routes: [` + get + `, {method: GET, path: "/{y}/b"}]`:                           "neither is the narrower",
		`routes: [` + get + `, {method: GET, path: "/A/{y}"}]`:                           "neither is the narrower",
		`routes: [` + get + `], headers: {authorization: x}`:                             "under credentials",
		`routes: [` + get + `], allow_addresses: [intranet]`:                             "IP address",
		`routes: [` + get + `], check: /b`:                                               "no route",
	} {
		_, err := openFile(adapterFile(t, "endpoint: https://127.0.0.1", "r", "w", options))
		if err == nil {
			t.Fatalf("%s was accepted", options)
		}
		holds(t, err.Error(), "file:3: ", complaint)
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	s := newServer(t, answering("{}"))
	s.Start()
	text := "adapter: http\ncomponents:\n  - name: api\n    endpoint: " + s.URL + "\n    options:\n      allow_addresses: [127.0.0.1]\n" +
		"      routes:\n        - method: DELETE\n          path: /a/{x}\n          namespace: 007\n          cost: {reserve: 5, requested: {/n: 1.50}, reported: {/m: 2}}\n"
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", " # why\n\n")} {
		service, err := openFile(writeFile(t, saved))
		must(t, err)
		found, err := service.Check(t.Context(), "api")
		must(t, err)
		holds(t, found, "DELETE /a/{x} (a change in 007, delete_data, irreversible, cost 5 + 1.50 × /n reserved, then 2 × /m as reported, never verified)")
		must(t, service.Close())
	}
}
