package http

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const (
	readToken  = "read/token+0123456789"
	writeToken = "write/token+9876543210"
	loopback   = "allow_addresses: [127.0.0.1], "
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// adapterFile takes a component's keys, such as its endpoint, and its options, in YAML's flow style.
func adapterFile(t testing.TB, keys, read, write, options string) string {
	return writeFile(t, fmt.Sprintf("{adapter: http, limits: {result_bytes: 16384}, components: [{name: api, %s,\n credentials: {read: {file: %q}, write: {file: %q}},\n options: {%s}}]}",
		keys, writeFile(t, read), writeFile(t, write), options))
}

// server is an API on loopback that notes what reaches it.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newServer(t testing.TB, handle http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen = append(s.seen, r.Method+" "+r.RequestURI)
		s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// take returns the requests since the last time.
func (s *server) take() (seen []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, s.seen = s.seen, nil
	return seen
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// rig is the adapter in front of a server.
type rig struct {
	*adaptertest.Served
	*server
	t *testing.T
}

func newRig(t *testing.T, options string, handle http.HandlerFunc) rig {
	s := newServer(t, handle)
	s.Start()
	file := adapterFile(t, fmt.Sprintf("endpoint: %q", s.URL+"/v1/"), readToken, writeToken, loopback+options)
	return rig{adaptertest.Start(t, Adapter(), file, adaptertest.FloorDown), s, t}
}

func (r rig) get(path string) *adapterv1.ReadResponse {
	return r.Read(r.Call("http_get", fmt.Sprintf(`{"path":%q}`, path)))
}

func (r rig) request(method, path, body string) *adapterv1.Call {
	return r.Call("http_request", fmt.Sprintf(`{"method":%q,"path":%q,"body":%s}`, method, path, body))
}

// change previews, which must succeed, and applies.
func (r rig) change(call *adapterv1.Call) (*adapterv1.Preview, *adapterv1.ApplyResponse) {
	r.t.Helper()
	previewed := r.Preview(call)
	if previewed.GetFailure() != nil {
		r.t.Fatal(previewed.GetFailure())
	}
	return previewed.GetPreview(), r.Apply(call, previewed.GetPreview().GetStateDigest())
}

func (r rig) resolve(call *adapterv1.Call) *adapterv1.ResolveResponse {
	return resolve(r.t, r.Served, call)
}

func resolve(t testing.TB, served *adaptertest.Served, call *adapterv1.Call) *adapterv1.ResolveResponse {
	resolved, err := served.Client.Resolve(t.Context(), &adapterv1.ResolveRequest{Call: call})
	must(t, err)
	return resolved
}

func (r rig) wantSeen(requests ...string) {
	r.t.Helper()
	if seen := r.take(); !slices.Equal(seen, requests) {
		r.t.Errorf("the server saw %q, want %q", seen, requests)
	}
}

func holds(t testing.TB, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("want %q in %.600q", phrase, got)
		}
	}
}

func fails(t testing.TB, failure *adapterv1.Failure, kind string, phrases ...string) {
	t.Helper()
	holds(t, failure.GetKind().String()+" "+failure.GetMessage(), append(phrases, "FAILURE_KIND_"+kind)...)
}
