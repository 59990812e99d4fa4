package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func scrape(w *World) string {
	response, err := http.Get(w.URL + "/metrics")
	w.Must(err)
	text, err := io.ReadAll(response.Body)
	w.Must(err)
	w.Must(response.Body.Close())
	return string(text)
}

func TestMetricsCountWhatHappensAndNameNobody(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	w.As(Agent).Send(Read()).Is("OK")
	w.As(Agent).Send(Commit("fix", "a", "b")).Is("NEEDS_APPROVAL")
	for i := range 5 {
		w.As(Agent).Send(Call(fmt.Sprint("made_up_", i), "{}")).Is("UNKNOWN_TOOL")
	}
	text := scrape(w)
	w.Contains(text,
		`interlock_decisions_total{code="",layer="",outcome="OK",tool="git_read_file"} 1`,
		`interlock_decisions_total{code="UNKNOWN_TOOL",layer="classify",outcome="REFUSED",tool=""} 5`,
		`interlock_call_duration_seconds_count{tool="git_commit"} 1`,
		`interlock_layer_duration_seconds_count{layer="classify"} 7`,
		`interlock_layer_duration_seconds_count{layer="preview"} 1`,
		`interlock_components{state="healthy",system="git"} 1`,
		`interlock_components{state="unhealthy",system="git"} 1`, // hidden lies in no zone
		"interlock_approvals_pending 1", "interlock_audit_lag_seconds 0\n", "interlock_audit_lost_total 0", "interlock_audit_records_total 8",
		"interlock_policy_age_seconds ", "interlock_store_up 1", "interlock_floor_up 0")
	for _, name := range []string{"demo", "hidden", "made_up", "agent:"} {
		if strings.Contains(text, name) {
			t.Errorf("the metrics name %s", name)
		}
	}
}
