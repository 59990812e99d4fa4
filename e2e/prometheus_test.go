package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

func TestAFiringAlertIsListedSilencedVerifiedAndUnsilenced(t *testing.T) {
	t.Parallel()
	alertmanager, install := testbed.Alertmanager(t), harness.Init(t)
	prometheus := testbed.Prometheus(t, testbed.Monitoring{Alertmanager: alertmanager, Rules: "[{alert: DiskFull, expr: vector(97), labels: {severity: page}}]"})
	state := func() string {
		response, err := http.Get(alertmanager + "/api/v2/alerts")
		harness.Must(t, err)
		defer response.Body.Close() //nolint:errcheck // only read
		var alerts []struct{ Status struct{ State string } }
		if harness.Must(t, json.NewDecoder(response.Body).Decode(&alerts)); len(alerts) != 1 {
			return ""
		}
		return alerts[0].Status.State
	}
	wantState := func(want string) {
		t.Helper()
		if got := state(); got != want {
			t.Fatalf("Alertmanager says that the alert is %q, want %q", got, want)
		}
	}

	harness.Interlock(t, "connect", "prometheus", "metrics", prometheus, "--alertmanager", prometheus, "--dir", install.Dir).Want(1, "nothing was changed", "Alertmanager answered 404")
	harness.Interlock(t, "connect", "prometheus", "metrics", prometheus, "--alertmanager", alertmanager, "--dir", install.Dir).Want(0, "Connected metrics", "and Alertmanager, with")
	gate := install.Up(harness.FullMode)
	harness.Await(t, "Prometheus to fire the alert", func() bool { return state() == "active" })
	gate.Agent.Run("call", "metrics", "alerts_list").Want(0, "DiskFull")
	gate.Agent.Run("call", "metrics", "prometheus_query", `{"query": "ALERTS"}`).Want(0, "DiskFull", "firing")
	const narrow = `{"matchers": [{"name": "alertname", "value": "DiskFull"}], "duration": "30m", "comment": "being resized"}`
	wantRefusal(t, gate.Agent.Call("metrics", "alerts_silence", narrow), gatev1.Code_CODE_OUT_OF_SCOPE)

	install.Edit(harness.PolicyData, "[metrics], allow: [read]", "[metrics], allow: [read, mutate]")
	install.Edit(harness.PolicyData, "tools: [alerts_list", "tools: [alerts_silence, alerts_unsilence, alerts_list")
	install.Edit(harness.PolicyData, "lead: {zones: [dev]", "lead: {zones: [dev, metrics]")
	install.Edit(harness.PolicyData, "mutations:\n", "mutations:\n  alerts_silence: {approval: standing}\n  alerts_unsilence: {approval: standing}\n")
	gate.AwaitPolicy()
	wantRefusal(t, gate.Agent.Call("metrics", "alerts_silence", strings.Replace(narrow, "30m", "1w", 1)), gatev1.Code_CODE_INVALID_ARGUMENTS)
	wantState("active")

	silenced := gate.Agent.Call("metrics", "alerts_silence", narrow)
	wantOutcome(t, silenced, gatev1.Outcome_OUTCOME_VERIFIED)
	wantState("suppressed")
	gate.Agent.Run("actions", "undo", silenced.GetActionId()).Want(0, "VERIFIED")
	wantState("active")

	broad := gate.Agent.Call("metrics", "alerts_silence", `{"matchers": [{"name": "severity", "value": "page"}], "duration": "1h", "comment": "too noisy"}`)
	wantOutcome(t, broad, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL)
	gate.Approver.Run("approvals", "show", broad.GetActionId()).Want(0, "alerts_broad_silence", `+hides   {alertname="DiskFull", severity="page"}`)
	gate.Approver.Run("approvals", "approve", broad.GetActionId(), "--yes").Want(0)
	wantState("active")
	gate.Agent.Run("actions", "resume", broad.GetActionId()).Want(0, "VERIFIED")
	wantState("suppressed")

	var listed struct{ Items []struct{ ID string } }
	if harness.Must(t, json.Unmarshal([]byte(gate.Agent.Call("metrics", "alerts_list", `{"silences": true}`).GetResultJson()), &listed)); len(listed.Items) != 1 {
		t.Fatalf("the silences are %v", listed)
	}
	gate.Agent.Run("call", "metrics", "alerts_unsilence", `{"id": "`+listed.Items[0].ID+`"}`).Want(0, "VERIFIED")
	wantState("active")
}
