// Package modelcall is a proposal in the form in which a model calls a tool: one
// JSON object, with the component and the options beside the tool's arguments.
package modelcall

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

type property = map[string]any

func changeOptions() map[string]any {
	return map[string]any{
		"dry_run":         property{"type": "boolean", "description": "Only show what would change, and whether it would need approval."},
		"irreversible":    property{"type": "boolean", "description": "Say that you mean a change that can't be taken back. Set it only after a refusal asked for it."},
		"idempotency_key": property{"type": "string", "description": "A repeat with the same key gives the first call's result. Give a new one to make the same change again."},
	}
}

// Schema describes a call of a tool on one of some components.
func Schema(row tool.Row, components []string) (string, error) {
	text, err := table.Schema(row.Name)
	var schema struct {
		Type       string         `json:"type"`
		Properties map[string]any `json:"properties"`
		Required   []string       `json:"required"`
		Others     bool           `json:"additionalProperties"`
	}
	if err := cmp.Or(err, json.Unmarshal(text, &schema)); err != nil {
		return "", err
	}
	added := map[string]any{}
	if row.Effect == tool.Mutate {
		added = changeOptions()
	}
	added["component"] = property{"type": "string", "enum": components, "description": "The system to act on."}
	added["reason"] = property{"type": "string", "description": "Why, in a sentence. Approvers and the audit log see it."}
	for name, value := range added {
		if schema.Properties[name] != nil {
			return "", fmt.Errorf("%s has an argument %s, which is the name of a call's option", row.Name, name)
		}
		schema.Properties[name] = value
	}
	schema.Required = append([]string{"component"}, schema.Required...)
	text, err = json.Marshal(schema, json.Deterministic(true))
	return string(text), err
}

// Proposal takes the options out, and leaves the rest as it was written for the pipeline to decode.
// With an error it still returns the tool and the text, for the record.
func Proposal(call *gatev1.CallToolRequest) (*gatev1.ProposeRequest, error) {
	p := &gatev1.ProposeRequest{Tool: call.GetTool(), ArgsJson: call.GetArgumentsJson(), RunWhenApproved: true}
	var irreversible bool
	options := map[string]any{
		"component": &p.Component, "reason": &p.Reason, "irreversible": &irreversible,
		"dry_run": &p.DryRun, "dryRun": &p.DryRun, "idempotency_key": &p.IdempotencyKey, "idempotencyKey": &p.IdempotencyKey,
	}
	rest, err := split(call.GetArgumentsJson(), options)
	if err != nil {
		return p, err
	}
	p.ArgsJson, p.IdempotencyKey = rest, cmp.Or(p.GetIdempotencyKey(), call.GetIdempotencyKey())
	if irreversible {
		step := &gatev1.IntentStep{Component: p.GetComponent(), Tool: p.GetTool(), Irreversible: true}
		p.Intent = &gatev1.Intent{Goal: cmp.Or(strings.TrimSpace(p.GetReason()), p.GetTool()), Steps: []*gatev1.IntentStep{step}}
	}
	return p, nil
}

func split(text string, options map[string]any) (string, error) {
	if text = strings.TrimSpace(text); text == "" || text == "null" {
		return "{}", nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return "", errors.New("arguments: must be a JSON object")
	}
	rest, given := make([]byte, 0, len(text)), map[any]bool{}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return "", fmt.Errorf("arguments: %w", err)
		}
		name := token.String()
		value, err := decoder.ReadValue()
		switch option := options[name]; {
		case err != nil:
			return "", fmt.Errorf("arguments: %w", err)
		case option == nil:
			rest, _ = jsontext.AppendQuote(append(rest, ','), name) // it was valid as it came
			rest = append(append(rest, ':'), value...)
		case given[option]:
			return "", fmt.Errorf("%s: given twice", name)
		case !set(option, value):
			return "", fmt.Errorf("%s: is of the wrong type", name)
		default:
			given[option] = true
		}
	}
	_, err := decoder.ReadToken()
	if _, end := decoder.ReadToken(); err != nil || !errors.Is(end, io.EOF) {
		return "", errors.New("arguments: must be one whole JSON object")
	}
	return "{" + strings.TrimPrefix(string(rest), ",") + "}", nil
}

// set also takes "true" for true, and 7 for "7".
func set(option any, value jsontext.Value) bool {
	if _, isFlag := option.(*bool); isFlag {
		value = bytes.Trim(value, `"`)
	} else if value.Kind() == '0' {
		value = strconv.AppendQuote(nil, string(value))
	}
	return json.Unmarshal(value, option) == nil
}
