package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/types/known/durationpb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// longestWait is below the minute after which clients give up on a call.
const longestWait = 45 * time.Second

func waitTool() *mcp.Tool {
	return &mcp.Tool{
		Name:        "action_wait",
		Description: "Wait for a change that is NEEDS_APPROVAL or IN_PROGRESS, and get its outcome. If it is still pending, call this again. It is always safe to repeat.",
		InputSchema: json.RawMessage(`{"type": "object", "required": ["action_id"], "additionalProperties": false, "properties": {
			"action_id": {"type": "string", "description": "From the change's answer."},
			"seconds": {"type": "integer", "minimum": 0, "description": "How long to wait. Left out, and at most: 45."}}}`),
		Annotations: &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)},
	}
}

func (s server) wait(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args struct {
		ActionID string         `json:"action_id"`
		Seconds  jsontext.Value `json:"seconds"`
	}
	err := jsonv2.Unmarshal([]byte(cmp.Or(string(request.Params.Arguments), "{}")), &args, jsonv2.RejectUnknownMembers(true), jsonv2.MatchCaseInsensitiveNames(true))
	wait := longestWait
	if seconds := strings.Trim(string(args.Seconds), `"`); err == nil && seconds != "" && seconds != "null" {
		wait, err = time.ParseDuration(seconds + "s")
	}
	if err != nil || args.ActionID == "" {
		return failure("action_wait takes action_id, which is text, and may take seconds, which is a number."), nil
	}
	return s.result(s.gate.Resume(traced(ctx, request), &gatev1.ResumeRequest{ActionId: args.ActionID, Wait: durationpb.New(min(wait, longestWait))})), nil
}
