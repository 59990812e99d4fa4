package clients

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// sharedCase is run by one client, from its making to its end.
type sharedCase struct {
	Name string
	// Only names the clients that have the feature, if not all do.
	Only []string
	Env  map[string]string
	// Script, if set, is served in place of the replicas.
	Script []json.RawMessage
	// KillOnceCommitted names a branch. The first replica dies as soon as it has made it.
	KillOnceCommitted string `json:"kill_once_committed"`
	Steps             []struct {
		Call json.RawMessage
		// Meanwhile is done in order, once the driver has the call.
		Meanwhile []string
		Want      want
	}
	// Commits is how many each branch must be ahead of main at the end.
	Commits map[string]int
}

type want struct {
	Outcome, Code, Error string
	// Text is the whole of the text for a model, and Contains is parts of it.
	Text     string
	Contains []string
	Failed   bool
	// SameAction compares with the step before.
	SameAction *bool  `json:"same_action"`
	TraceID    string `json:"trace_id"`
	UndoTool   string `json:"undo_tool"`
	// Recorded is part of what the ledger holds of the action.
	Recorded string
	// Tools asks for the gate's tool list in both forms.
	Tools bool
}

// told is the text for a model, decoded.
type told struct {
	Outcome, Code string
	ActionID      string `json:"action_id"`
}

func loadCases(t *testing.T) (cases []sharedCase) {
	text, err := os.ReadFile("testdata/cases.json")
	harness.Must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	harness.Must(t, decoder.Decode(&cases))
	return cases
}

func (c sharedCase) run(t *testing.T, w *world, client installed) {
	env := w.env(c.Env)
	if c.Script != nil {
		env = append(env, "INTERLOCK_ADDRESS="+serveScript(t, c.Script))
	}
	if c.KillOnceCommitted != "" {
		w.killFirstOnceCommitted(t, c.KillOnceCommitted)
	}
	driver := startDriver(t, client, env)
	var last told
	for i, step := range c.Steps {
		var line bytes.Buffer
		harness.Must(t, json.Compact(&line, step.Call))
		driver.send(line.String())
		for _, event := range step.Meanwhile {
			map[string]func(){"approve": func() { w.approve(last.ActionID) }, "restart the first": w.restartFirst}[event]()
		}
		got := driver.receive()
		if last = step.Want.check(t, w, got, last); t.Failed() {
			t.Fatalf("step %d, %s, gave %.2000s%s", i+1, &line, got.Text, got.Error)
		}
	}
	for branch, count := range c.Commits {
		if got := w.install.Git("rev-list", "--count", "--glob=refs/heads/"+branch+"*", "^main"); got != strconv.Itoa(count) {
			t.Errorf("%s has %s commits, want %d", branch, got, count)
		}
	}
}

func (want want) check(t *testing.T, w *world, got reply, before told) (now told) {
	t.Helper()
	expect := func(holds bool, what string, wanted any) {
		t.Helper()
		if !holds {
			t.Errorf("want %s %v", what, wanted)
		}
	}
	switch {
	case want.Error != "" || got.Error != "":
		expect(want.Error != "" && strings.Contains(got.Error, want.Error), "the error", strconv.Quote(want.Error))
		return before
	case want.Tools:
		forAnthropic, forOpenAI := toolForms(t, w)
		expect(reflect.DeepEqual(got.Anthropic, forAnthropic), "for Anthropic", forAnthropic)
		expect(reflect.DeepEqual(got.OpenAI, forOpenAI), "for OpenAI", forOpenAI)
		return before
	}
	harness.Must(t, json.Unmarshal([]byte(got.Text), &now))
	expect(now.Outcome == want.Outcome && now.Code == want.Code, "outcome and code", want.Outcome+" "+want.Code)
	expect(got.Failed == want.Failed, "failed to be", want.Failed)
	expect(want.Text == "" || got.Text == want.Text, "the text", want.Text)
	for _, part := range want.Contains {
		expect(strings.Contains(got.Text, part), "in the text", part)
	}
	if want.SameAction != nil {
		expect(now.ActionID != "" && (now.ActionID == before.ActionID) == *want.SameAction, "the same action:", *want.SameAction)
	}
	expect(want.TraceID == "" || got.TraceID == want.TraceID, "the trace", want.TraceID)
	expect(want.UndoTool == "" || got.UndoTool == want.UndoTool, "a receipt with the undo", want.UndoTool)
	if want.Recorded != "" {
		w.second.Admin.Run("actions", "show", now.ActionID, "-o", "json").Want(0, want.Recorded)
	}
	return now
}

func toolForms(t *testing.T, w *world) (forAnthropic, forOpenAI []any) {
	sdk := w.second.Agent.SDK()
	listed, err := sdk.Gate.ListTools(t.Context(), &gatev1.ListToolsRequest{})
	if err != nil || len(listed.GetTools()) == 0 {
		t.Fatalf("the gate lists no tools: %v", err)
	}
	for _, tool := range listed.GetTools() {
		var schema any
		harness.Must(t, json.Unmarshal([]byte(tool.GetCallSchemaJson()), &schema))
		forAnthropic = append(forAnthropic, object{"name": tool.GetName(), "description": tool.GetDescription(), "input_schema": schema})
		forOpenAI = append(forOpenAI, object{"type": "function", "function": object{"name": tool.GetName(), "description": tool.GetDescription(), "parameters": schema}})
	}
	return forAnthropic, forOpenAI
}

type object = map[string]any
