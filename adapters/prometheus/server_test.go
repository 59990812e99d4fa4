package prometheus

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

func listen(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func proxyTo(m manager) http.Handler {
	target, err := url.Parse(m.url)
	must(m.t, err)
	return httputil.NewSingleHostReverseProxy(target)
}

func TestOnlyApplySendsTheWriteTokenOrWrites(t *testing.T) {
	t.Parallel()
	var sent sync.Map
	proxy := proxyTo(newManager(t))
	s := serveAlerts(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Method+" "+r.Header.Get("Authorization"), nil)
		proxy.ServeHTTP(w, r)
	}))
	want := func(requests ...string) {
		t.Helper()
		var got []string
		for request := range sent.Range {
			got = append(got, request.(string))
		}
		if slices.Sort(got); !slices.Equal(got, requests) {
			t.Errorf("sent %q", got)
		}
		sent.Clear()
	}
	call := s.Call("alerts_silence", silenceArgs("5m", "alertname", "=", "Full"))
	p := s.preview(call)
	s.Observe(call, p.GetBeforeJson(), "")
	want("GET Bearer " + readToken)
	s.Apply(call, p.GetStateDigest())
	want("GET Bearer "+writeToken, "POST Bearer "+writeToken)
}

func TestAWriteIsCertainlyNotAppliedOnlyIfItWasRefused(t *testing.T) {
	t.Parallel()
	proxy := proxyTo(newManager(t))
	for status, want := range map[int]adapterv1.ApplyStatus{
		http.StatusForbidden:  adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED,
		http.StatusBadGateway: adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN,
		http.StatusOK:         adapterv1.ApplyStatus_APPLY_STATUS_APPLIED,
	} {
		s := serveAlerts(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				proxy.ServeHTTP(w, r)
				return
			}
			http.Error(w, "{}", status)
		}))
		call := s.Call("alerts_silence", silenceArgs("5m", "alertname", "=", "Full"))
		p := s.preview(call)
		applied := s.Apply(call, p.GetStateDigest())
		if seen := s.Observe(call, p.GetBeforeJson(), applied.GetResultJson()); applied.GetStatus() != want || seen.GetStateJson() != p.GetBeforeJson() {
			t.Errorf("%d gives %v and %v", status, applied, seen)
		}
	}
}

func TestASilenceIsTimedByAlertmanagersClock(t *testing.T) {
	t.Parallel()
	s := serveAlerts(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Format(http.TimeFormat))
		fmt.Fprint(w, map[string]string{"GET": "[]", "POST": "{}"}[r.Method])
	}))
	says(t, s.Apply(s.Call("alerts_silence", silenceArgs("5m", "alertname", "=", "Full")), digest()).GetResultJson(), "2020-01-01T00:05:00Z")
}

func TestPrometheusIsToldTheTimeLimitAndNotWaitedForLongPastIt(t *testing.T) {
	t.Parallel()
	told := make(chan string, 1)
	s := serve(t, listen(t, func(_ http.ResponseWriter, r *http.Request) {
		told <- r.FormValue("timeout")
		select {
		case <-r.Context().Done():
		case <-time.After(time.Minute):
		}
	}), "query_time: 50ms")
	fails(t, s.try("prometheus_query", object{"query": "up"}).GetFailure(), unavailable, "deadline exceeded")
	if limit := <-told; limit != "0.05" {
		t.Errorf("the limit sent is %q", limit)
	}
}

// These are answers that the real server can't be made to give cheaply.
func TestOddAnswersFailClosed(t *testing.T) {
	t.Parallel()
	answer := func(body string) *adapterv1.ReadResponse {
		url := listen(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		return serve(t, url, "").try("prometheus_query", object{"query": "up"})
	}
	vector := func(series string) string {
		return `{"status": "success", "warnings": ["a store is down"], "data": {"resultType": "vector", "result": [` + series + `]}}`
	}
	says(t, answer(vector(`{"metric": {}, "value": [1, "2"]}`)).GetResultJson(), `"value":2`, "a store is down")
	fails(t, answer(vector(strings.Repeat(" ", maxReplyBytes))).GetFailure(), rejected, "over 32 MiB")
	fails(t, answer(vector(`{"metric": {}, "histogram": [1, {}]}`)).GetFailure(), invalid, "histogram_quantile")
	fails(t, answer(vector(`{"metric": {}, "value": [1]}`)).GetFailure(), unavailable, "invalid syntax")
	fails(t, answer("<html>Sign in</html>").GetFailure(), unavailable, "is its URL right?")
	fails(t, answer("{}").GetFailure(), unavailable, "is its URL right?")
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	const good = "https://metrics.example.com/prefix" // opening dials nothing
	for phrase, c := range map[string][2]string{
		"endpoint":             {"metrics.example.com:9090", ""},
		"no user or query":     {good + "?a=b", ""},
		"options.alertmanager": {good, "alertmanager: 'https://ann:secret@alerts.example.com'"},
		"options.max_silence":  {good, "max_silence: 721h"},
		"options.query_time":   {good, "query_time: 0s"},
		"options.step":         {good, "step: 0s"},
		"":                     {good, "max_silence: 720h"},
	} {
		file, err := adapterconfig.Load(adapterFile(t, c[0], c[1], smallestCap))
		must(t, err)
		service, err := kit.Open(Adapter(), file, floor.Floor{})
		if err == nil {
			must(t, service.Close())
		}
		if (err == nil) != (phrase == "") || !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("%v gives %v", c, err)
		}
	}
}
