package client

import (
	"context"
	"encoding/json"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// ListTools gives the tools that the caller can use.
func (c *Client) ListTools(ctx context.Context) ([]*gatev1.Tool, error) {
	listed, err := retrying(ctx, c, c.Gate.ListTools, &gatev1.ListToolsRequest{})
	return listed.GetTools(), err
}

// AnthropicTools gives tools as the Messages API takes them.
func AnthropicTools(tools []*gatev1.Tool) (out []map[string]any) {
	for _, t := range tools {
		out = append(out, map[string]any{"name": t.GetName(), "description": t.GetDescription(), "input_schema": json.RawMessage(t.GetCallSchemaJson())})
	}
	return out
}

// OpenAITools gives tools as the Chat Completions API takes them.
func OpenAITools(tools []*gatev1.Tool) (out []map[string]any) {
	for _, t := range tools {
		function := map[string]any{"name": t.GetName(), "description": t.GetDescription(), "parameters": json.RawMessage(t.GetCallSchemaJson())}
		out = append(out, map[string]any{"type": "function", "function": function})
	}
	return out
}

// ToolResult is an answer as text for a model. It is JSON, so that nothing from a managed system can pass for the gate's own words.
func ToolResult(answer *gatev1.ProposeResponse) string {
	var code string
	if answer.GetCode() != 0 {
		code = strings.TrimPrefix(answer.GetCode().String(), "CODE_")
	}
	preview := answer.GetPreview()
	// The gate has checked the parts that are JSON already.
	text, _ := jsonv2.Marshal(struct {
		Outcome   string         `json:"outcome"`
		Code      string         `json:"code,omitzero"`
		Message   string         `json:"message,omitzero"`
		ActionID  string         `json:"action_id,omitzero"`
		Repeated  bool           `json:"repeated,omitzero"`
		Truncated bool           `json:"truncated,omitzero"`
		Notice    string         `json:"notice,omitzero"`
		Change    string         `json:"change,omitzero"`
		Mismatch  string         `json:"mismatch,omitzero"`
		Diff      string         `json:"diff,omitzero"`
		Result    jsontext.Value `json:"result,omitzero"`
	}{
		strings.TrimPrefix(answer.GetOutcome().String(), "OUTCOME_"), code, answer.GetMessage(), answer.GetActionId(), answer.GetRepeated(),
		answer.GetTruncated() || preview.GetDiffTruncated(), answer.GetNotice(), preview.GetSummary(), answer.GetReceipt().GetMismatch(), preview.GetDiff(), raw(answer.GetResultJson()),
	}, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	return string(text)
}

func raw(text string) jsontext.Value {
	if text == "" {
		return nil
	}
	return jsontext.Value(text)
}

// Failed reports whether a model should take an answer for an error. One that is pending isn't.
func Failed(answer *gatev1.ProposeResponse) bool {
	switch answer.GetOutcome() {
	case gatev1.Outcome_OUTCOME_OK, gatev1.Outcome_OUTCOME_VERIFIED, gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, gatev1.Outcome_OUTCOME_IN_PROGRESS:
		return false
	default:
		return true
	}
}
