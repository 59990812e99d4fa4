package http

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const anyRoutes = `routes: [{method: GET, path: "/{x}"}, {method: POST, path: "/{x}"}]`

func TestRedirectsAreNotFollowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, anyRoutes, func(w http.ResponseWriter, q *http.Request) {
		http.Redirect(w, q, "/v1/elsewhere", http.StatusTemporaryRedirect)
	})
	fails(t, r.get("/a").GetFailure(), "REJECTED", "/v1/elsewhere", "aren't followed")
	_, applied := r.change(r.request("POST", "/a", "{}"))
	holds(t, applied.String(), "APPLY_STATUS_UNKNOWN", "aren't followed")
	r.wantSeen("GET /v1/a", "POST /v1/a")
}

func TestTheCredentialIsSentButNeverEchoed(t *testing.T) {
	t.Parallel()
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(writeToken))
	for options, want := range map[string]string{
		"": "Bearer " + writeToken, "credential_header: x-api-key, ": writeToken, "credential_scheme: Basic, ": basic,
	} {
		var last atomic.Value
		r := newRig(t, options+anyRoutes, func(w http.ResponseWriter, q *http.Request) {
			given := q.Header.Get("Authorization") + q.Header.Get("X-Api-Key")
			last.Store(given)
			w.Header().Set("Set-Cookie", "session=cookie-value")
			w.Header().Set("Link", given)
			switch q.URL.Path {
			case "/v1/error":
				w.WriteHeader(http.StatusForbidden)
			case "/v1/text":
				w.Header().Set("Content-Type", "text/plain")
			}
			fmt.Fprintf(w, `{"echo":"%s"}`, strings.ReplaceAll(given, "t", `\u0074`))
		})
		for _, path := range []string{"/json", "/text", "/error"} {
			read := r.get(path)
			_, applied := r.change(r.request("POST", path, "{}"))
			for _, shown := range []string{read.String(), applied.String()} {
				if holds(t, shown, "echo", "[REDACTED]"); strings.Contains(shown, "oken+") || strings.Contains(shown, "cookie-value") || strings.Contains(shown, basic[8:20]) {
					t.Errorf("%s shows %s", path, shown)
				}
			}
		}
		if last.Load() != want {
			t.Errorf("the server was given %q, want %q", last.Load(), want)
		}
		fails(t, r.Read(r.Call("http_get", `{"path":"/a","headers":{"Authorization":"x"}}`)).GetFailure(), "INVALID_ARGUMENTS", "headers")
	}
}

func TestAReplyComesBackAsItIs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", "\ufeff{\r\n \"n\": 9007199254740993, \"s\": \"007\"}", `"body":{"n":9007199254740993,"s":"007"}`},
		{"text/plain", "1.50", `"text":"1.50"`},
		{"application/json", "{broken", `"text":"{broken"`},
		{"image/png", "\x89PNG", `"omitted":"4 bytes that aren't UTF-8`},
		{"application/json", `[{"a":{"Sha1" : {"b":"x"}},"c":"sha1","d":1}]`, `"body":[{"a":{"Sha1":"[REDACTED]"},"c":"sha1","d":1}]`},
		{"text/plain", "sha1=x", `"omitted":"text that names a secret field"`},
	} {
		r := newRig(t, "secret_fields: [sha1], "+anyRoutes, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		})
		read := r.get("/a")
		if holds(t, read.GetResultJson(), c.want); read.GetRedacted() != strings.Contains(c.body, "sha1") {
			t.Errorf("%q: redacted is %t", c.body, read.GetRedacted())
		}
	}
}

func TestALongReplyComesInPagesThatSplitNoSecret(t *testing.T) {
	t.Parallel()
	var body atomic.Value
	text := strings.Repeat("é\"\t"+readToken, 3000)
	body.Store(text)
	r := newRig(t, anyRoutes, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body.Load()) })
	var whole, lastCursor string
	for more, cursor := true, ""; more; {
		var page struct{ Text, Cursor string }
		read := r.Read(r.Call("http_get", `{"path":"/a","cursor":"`+cursor+`"}`))
		must(t, json.Unmarshal([]byte(read.GetResultJson()), &page))
		whole, more, lastCursor, cursor = whole+page.Text, read.GetTruncated(), cursor, page.Cursor
	}
	if whole != strings.ReplaceAll(text, readToken, "[REDACTED]") || lastCursor == "" {
		t.Errorf("the pages join up to %d bytes: %.80q", len(whole), whole)
	}
	body.Store("new" + text)
	fails(t, r.Read(r.Call("http_get", `{"path":"/a","cursor":"`+lastCursor+`"}`)).GetFailure(), "REJECTED", "has changed")
}

func TestAnEndlessOrSilentReplyIsGivenUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, anyRoutes, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for err := error(nil); err == nil; {
			_, err = packed.Write(make([]byte, 1<<16))
		}
	})
	fails(t, r.get("/a").GetFailure(), "REJECTED", "over 4 MiB")
	r = newRig(t, "request_time: 50ms, "+anyRoutes, func(_ http.ResponseWriter, q *http.Request) { <-q.Context().Done() })
	fails(t, r.get("/a").GetFailure(), "UNAVAILABLE", "no reply")
}
