package prometheus

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/testbed"
)

const (
	invalid     = adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS
	rejected    = adapterv1.FailureKind_FAILURE_KIND_REJECTED
	unavailable = adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE
	outOfScope  = adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE

	readToken, writeToken = "the-reading-token", "the-writing-token"
	smallestCap           = 16 << 10
	hosts, spikeHost      = 300, 237
)

type object = map[string]any

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// history starts a Prometheus whose load{host} has an hour of samples, 15 s apart, for 300 hosts.
// All are from 1 to 7, but for one of 999 and one of -5.
func history(t testing.TB) (url string, spike time.Time) {
	end := time.Now().Truncate(time.Second)
	spike = end.Add(-101 * 15 * time.Second)
	var samples strings.Builder
	for host := range hosts {
		for back := 240; back >= 0; back-- {
			at, value := end.Add(time.Duration(-back)*15*time.Second), 1+(host+back)%7
			switch {
			case host == spikeHost && at.Equal(spike):
				value = 999
			case host == 5 && back == 33:
				value = -5
			}
			fmt.Fprintf(&samples, "load{host=\"h%03d\"} %d %d\n", host, value, at.Unix())
		}
	}
	return testbed.Prometheus(t, testbed.Monitoring{Samples: samples.String()}), spike
}

func adapterFile(t testing.TB, prometheus, options string, resultBytes int) string {
	dir := t.TempDir()
	file := fmt.Sprintf("adapter: prometheus\nlimits: {result_bytes: %d}\ncomponents:\n  - name: metrics\n    endpoint: %s\n", resultBytes, prometheus) +
		"    credentials: {read: {file: read}, write: {file: write}}\n    options: {" + options + "}\n"
	for name, content := range map[string]string{"adapter.yaml": file, "read": readToken, "write": writeToken} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return filepath.Join(dir, "adapter.yaml")
}

// manager is a real Alertmanager, reached behind the adapter's back.
type manager struct {
	t   testing.TB
	url string
}

func newManager(t testing.TB) manager { return manager{t, testbed.Alertmanager(t)} }

func fetch(t testing.TB, method, url string, body any) []byte {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	must(t, err)
	if body != nil {
		request.Body = io.NopCloser(strings.NewReader(text(body)))
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	reply, err := io.ReadAll(response.Body)
	if must(t, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s %v", url, response.Status, reply, err)
	}
	return bytes.TrimSpace(reply)
}

func (m manager) fire(all ...labels) {
	var alerts []object
	for _, l := range all {
		alerts = append(alerts, object{"labels": l})
	}
	fetch(m.t, "POST", m.url+"/api/v2/alerts", alerts)
}

// silence makes one, or with an id edits it.
func (m manager) silence(id, name, comment string) string {
	start := time.Now()
	if id != "" {
		var old silence
		must(m.t, json.Unmarshal(fetch(m.t, "GET", m.url+silencePath(id), nil), &old))
		start = old.StartsAt
	}
	var made struct{ SilenceID string }
	must(m.t, json.Unmarshal(fetch(m.t, "POST", m.url+"/api/v2/silences", object{
		"id": id, "matchers": []object{{"name": "alertname", "value": name, "isRegex": false}},
		"startsAt": start, "endsAt": start.Add(time.Hour), "createdBy": "ann", "comment": comment,
	}), &made))
	return made.SilenceID
}

func (m manager) alerts() (all []alert) {
	must(m.t, json.Unmarshal(fetch(m.t, "GET", m.url+"/api/v2/alerts", nil), &all))
	return all
}

func (m manager) silences() (all []silence) {
	must(m.t, json.Unmarshal(fetch(m.t, "GET", m.url+"/api/v2/silences", nil), &all))
	sortByText(all, func(s silence) string { return s.ID })
	return all
}

type served struct {
	*adaptertest.Served
	t testing.TB
}

func serve(t testing.TB, prometheus, options string) served {
	return served{adaptertest.Start(t, Adapter(), adapterFile(t, prometheus, options, smallestCap), adaptertest.FloorDown), t}
}

// serveAlerts is for tests that never ask Prometheus.
func serveAlerts(t testing.TB, url string) served { return serve(t, url, "alertmanager: '"+url+"'") }

// result has the fields of every Read's result.
type result struct {
	Summary struct {
		Time, Start, Step       string
		Series, Total, Silenced int
		Min, Max                struct {
			Labels labels
			Point  [2]any
		}
	}
	Items []struct {
		Labels, Annotations labels
		Value, Max          any
		Samples             int
		Thinned             bool
		Points              [][2]any
		ID, Host            string
	}
	Cursor string
}

func (s served) try(tool string, args object) *adapterv1.ReadResponse {
	return s.Read(s.Call(tool, text(args)))
}

func (s served) read(tool string, args object) (r result) {
	s.t.Helper()
	response := s.try(tool, args)
	if response.GetFailure() != nil {
		s.t.Fatal(args, response.GetFailure())
	}
	if must(s.t, json.Unmarshal([]byte(response.GetResultJson()), &r)); response.GetTruncated() != (r.Cursor != "") {
		s.t.Errorf("truncated is %t, with the cursor %q", response.GetTruncated(), r.Cursor)
	}
	return r
}

func (s served) preview(call *adapterv1.Call) *adapterv1.Preview {
	s.t.Helper()
	response := s.Preview(call)
	if response.GetFailure() != nil {
		s.t.Fatal(call.GetArgsJson(), response.GetFailure())
	}
	return response.GetPreview()
}

// change previews, applies and verifies.
func (s served) change(call *adapterv1.Call) (_ *adapterv1.Preview, id string, _ *adapterv1.Undo) {
	s.t.Helper()
	p := s.preview(call)
	applied := s.Apply(call, p.GetStateDigest())
	seen := s.Observe(call, p.GetBeforeJson(), applied.GetResultJson())
	if applied.GetFailure() != nil || seen.GetStateJson() != p.GetAfterJson() || seen.GetConverging() != "" {
		s.t.Fatalf("%v\n%v\n%v", p, applied, seen)
	}
	var made struct{ ID string }
	must(s.t, json.Unmarshal([]byte(applied.GetResultJson()), &made))
	return p, made.ID, seen.GetUndo()
}

// where takes name, op and value by turns.
func where(parts ...string) (all []object) {
	for ; len(parts) > 0; parts = parts[3:] {
		all = append(all, object{"name": parts[0], "op": parts[1], "value": parts[2]})
	}
	return all
}

func silenceArgs(duration string, parts ...string) string {
	return text(object{"matchers": where(parts...), "duration": duration, "comment": "known"})
}

func fails(t testing.TB, failure *adapterv1.Failure, kind adapterv1.FailureKind, phrase string) {
	t.Helper()
	if failure.GetKind() != kind || !strings.Contains(failure.GetMessage(), phrase) {
		t.Errorf("got %v, want %v with %q", failure, kind, phrase)
	}
}

func says(t testing.TB, said string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			t.Errorf("%q is not in %.2000s", phrase, said)
		}
	}
}
