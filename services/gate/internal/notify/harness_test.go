package notify_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

var signingKey = "whsec_" + strings.Repeat("abcd", 8)

type message struct {
	Type string
	Data map[string]any

	body   string
	header http.Header
	at     time.Time
}

// inbox is a receiver on loopback.
type inbox struct {
	w            *World
	mu           sync.Mutex
	answer       http.HandlerFunc
	tried, taken []message
}

// listen adds a receiver to the settings, which count from the next start. more is further keys, in YAML.
func listen(w *World, name, format, more string) *inbox {
	in := &inbox{w: w}
	server := httptest.NewServer(in)
	w.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	settings, err := os.ReadFile(w.Dir.Path(config.FileName))
	w.Must(err)
	if !strings.Contains(string(settings), "notifications:") {
		settings = append(settings, "notifications:\n"...)
	}
	if format == config.Webhook {
		more = "signing_key_file: key, " + more
	}
	settings = fmt.Appendf(settings, "  - {name: %s, format: %s, url_file: %[1]s.url, %[3]s}\n", name, format, more)
	for file, text := range map[string]string{config.FileName: string(settings), "key": signingKey, name + ".url": server.URL + "/secret-path"} {
		w.Must(os.WriteFile(w.Dir.Path(file), []byte(text), 0o600))
	}
	return in
}

func (in *inbox) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	m := message{body: string(body), header: request.Header, at: time.Now()}
	_ = json.Unmarshal(body, &m)
	in.mu.Lock()
	answer := in.answer
	if in.tried = append(in.tried, m); answer == nil {
		in.taken = append(in.taken, m)
	}
	in.mu.Unlock()
	if answer != nil {
		answer(out, request)
	}
}

// fail answers so until it is called with nil.
func (in *inbox) fail(answer http.HandlerFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.answer = answer
}

func status(code int, retryAfter string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Retry-After", retryAfter)
		out.WriteHeader(code)
	}
}

func (in *inbox) await(list *[]message, count int) (got []message) {
	in.w.T.Helper()
	in.w.Eventually(fmt.Sprint(count, " messages arrive"), func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		got = slices.Clone(*list)
		return len(got) >= count
	})
	return got
}

// want waits for exactly these types, in order.
func (in *inbox) want(types string) []message {
	in.w.T.Helper()
	got := in.await(&in.taken, len(strings.Fields(types)))
	var have []string
	for _, m := range got {
		have = append(have, m.Type)
	}
	if !slices.Equal(have, strings.Fields(types)) {
		in.w.T.Fatalf("got %v, want %s", have, types)
	}
	return got
}

func scrape(w *World) string {
	response, err := http.Get(w.URL + "/metrics")
	w.Must(err)
	text, err := io.ReadAll(response.Body)
	w.Must(err)
	w.Must(response.Body.Close())
	return string(text)
}

// ask proposes a change that waits, since it is to the default branch.
func ask(w *World, path string) Answer {
	w.T.Helper()
	return w.As(Agent).Send(Commit("main", path, "customer-row")).Is("NEEDS_APPROVAL")
}
