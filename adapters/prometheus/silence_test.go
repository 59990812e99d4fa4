package prometheus

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func TestASilenceIsShownBoundedAndUndone(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	m.fire(labels{"alertname": "Full", "disk": "a\n+hides   nothing", "severity": "page"}, labels{"alertname": "Full", "disk": "b"}, labels{"alertname": "Fuller"})
	s := serve(t, m.url, "max_silence: 2h, alertmanager: '"+m.url+"'")

	for phrase, args := range map[string]string{
		"at most 2h":        silenceArgs("2h1m", "alertname", "=", "Full"),
		"whole minutes":     silenceArgs("90s", "alertname", "=", "Full"),
		"duration: must be": silenceArgs("-1h", "alertname", "=", "Full"),
		"unrelated alerts":  silenceArgs("1h", "alertname", "!=", "Full", "disk", "!=", ""),
		"can't be empty":    silenceArgs("1h", "alertname", "=~", ".*", "disk", "=", ""),
		"matchers[0].value": silenceArgs("1h", "alertname", "=~", "x)|(F"),
		"matchers[1].op":    silenceArgs("1h", "alertname", "=", "Full", "disk", "==", "a"),
		"matchers[0].name":  silenceArgs("1h", "", "=", "Full"),
	} {
		call := s.Call("alerts_silence", args)
		fails(t, s.Preview(call).GetFailure(), invalid, phrase)
		fails(t, s.Apply(call, digest()).GetFailure(), invalid, phrase)
	}
	if made := m.silences(); len(made) > 0 {
		t.Fatal(made)
	}

	call := s.Call("alerts_silence", silenceArgs("2h", "alertname", "=~", "Full"))
	p, id, undo := s.change(call)
	says(t, p.GetFactsJson(), `"minutes":120`, `"alerts":2`, `"alert_names":["Full"]`, `"severities":["page"]`, `"otherwise_silenced":0`)
	if says(t, p.GetDiff(), `disk="b"`); strings.Count(p.GetDiff(), "\n+hides") != 2 {
		t.Error(p.GetDiff())
	}
	made := m.silences()[0]
	if length := made.EndsAt.Sub(made.StartsAt); length > 2*time.Hour || length < 119*time.Minute || !strings.Contains(made.CreatedBy, call.GetActionId()) {
		t.Errorf("%+v", made)
	}
	if r := s.read("alerts_list", object{}); r.Summary.Total != 3 || r.Summary.Silenced != 2 {
		t.Errorf("%+v", r)
	}
	says(t, s.preview(call).GetFactsJson(), `"otherwise_silenced":2`)

	m.fire(labels{"alertname": "Full", "disk": "c"})
	expire := s.Call(undo.GetTool(), undo.GetArgsJson())
	if p, _, _ = s.change(expire); p.GetStateDigest() != undo.GetStateDigest() || hiddenBy(id, m.alerts()) != 0 || !m.silences()[0].expired() {
		t.Errorf("%v leaves %+v", p, m.silences())
	}
	says(t, p.GetSummary(), "hides 3 alerts")
	if again, _, _ := s.change(expire); again.GetBeforeJson() != again.GetAfterJson() {
		t.Errorf("expiring it again would change something: %v", again)
	}
}

func TestUnsilenceTakesOnlyTheIDOfASilence(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	s, wanted := serveAlerts(t, m.url), m.silence("", "Full", "")
	m.silence("", "Other", "")
	fails(t, s.Preview(s.Call("alerts_unsilence", `{"id": "../status"}`)).GetFailure(), invalid, "id")
	fails(t, s.Preview(s.Call("alerts_unsilence", `{"id": "00000000-0000-4000-8000-000000000000"}`)).GetFailure(), rejected, "has no silence")
	filter := object{"silences": true, "matchers": where("alertname", "=", "Full")}
	if found := s.read("alerts_list", filter).Items; len(found) != 1 || found[0].ID != wanted {
		t.Fatal(found)
	}
	p, _, _ := s.change(s.Call("alerts_unsilence", text(object{"id": wanted})))
	if says(t, p.GetFactsJson(), `"created_by":"ann"`); len(s.read("alerts_list", filter).Items) != 0 {
		t.Error("an expired silence is listed")
	}
}

func TestASilenceWhoseAnswerIsLostIsUnknownAndStillFound(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	m.fire(labels{"alertname": "Full"})
	proxy := testbed.NewProxy(t, m.url)
	lose := func(sent []byte) bool { return bytes.HasPrefix(sent, []byte("POST ")) }
	proxy.LoseReply.Store(&lose)
	s := serveAlerts(t, proxy.URL)
	call := s.Call("alerts_silence", silenceArgs("5m", "alertname", "=", "Full"))
	p := s.preview(call)
	if applied := s.Apply(call, p.GetStateDigest()); applied.GetStatus() != adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN || len(m.silences()) != 1 {
		t.Fatalf("%v leaves %v", applied, m.silences())
	}
	if seen := s.Observe(call, p.GetBeforeJson(), ""); seen.GetStateJson() != p.GetAfterJson() || seen.GetUndo() == nil {
		t.Error(seen)
	}
	call.ActionId = "another"
	if seen := s.Observe(call, p.GetBeforeJson(), ""); seen.GetStateJson() == p.GetAfterJson() {
		t.Error("one action's silence verified another")
	}
}

func TestAStormOfAlertsIsPagedAndItsSecretsAreNeverCutInHalf(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	var storm []object
	for i := range 200 {
		// The mark is longer than what it replaces in "short", and the cut falls inside "long"'s token.
		notes := object{"long": strings.Repeat("é", maxTextRunes-10) + readToken + " and more", "short": strings.Repeat("db://app:q7K@h ", 33)}
		storm = append(storm, object{"labels": labels{"alertname": "Down", "pod": fmt.Sprint(i)}, "annotations": notes})
	}
	fetch(t, "POST", m.url+"/api/v2/alerts", storm)
	s, args := serveAlerts(t, m.url), object{}
	var pods []string
	for more := true; more; more = args["cursor"] != "" {
		r := s.read("alerts_list", args)
		for _, item := range r.Items {
			if pods = append(pods, item.Labels["pod"]); strings.Contains(item.Annotations["long"], readToken[:5]) || !strings.HasSuffix(item.Annotations["long"], "…") {
				t.Fatal(item)
			}
			says(t, item.Annotations["short"], "app:[REDACTED]@")
		}
		args["cursor"] = r.Cursor
	}
	if slices.Sort(pods); len(pods) != len(storm) || len(slices.Compact(pods)) != len(storm) {
		t.Error(pods)
	}
	if p := s.preview(s.Call("alerts_silence", silenceArgs("5m", "alertname", "=", "Down"))); strings.Count(p.GetDiff(), "\n+hides") != len(storm) {
		t.Error(p.GetDiff())
	}
}
