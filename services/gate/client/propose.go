package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
)

// Request makes a proposal of a tool's message, such as a gitv1.ReadFile. Any other message names no tool, and is refused.
func Request(component string, args proto.Message) *gatev1.ProposeRequest {
	return &gatev1.ProposeRequest{Component: component, Tool: tool.Definition(args.ProtoReflect().Descriptor()).GetName(), ArgsJson: tool.Canonical(args)}
}

// Call proposes a tool's message.
func (c *Client) Call(ctx context.Context, component string, args proto.Message) (*gatev1.ProposeResponse, error) {
	return c.Propose(ctx, Request(component, args))
}

// Result decodes an answer's result. For an answer with none, the error says why.
func Result[T any](answer *gatev1.ProposeResponse) (result T, err error) {
	if answer.GetResultJson() == "" {
		return result, fmt.Errorf("%s: %s", answer.GetOutcome(), answer.GetMessage())
	}
	err = json.Unmarshal([]byte(answer.GetResultJson()), &result)
	return result, err
}

// Propose sends a proposal. A refusal is a response; an error means that no answer arrived.
//
// Like the three below, it adds an idempotency key if there is none, and so can safely retry.
func (c *Client) Propose(ctx context.Context, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
	request = proto.CloneOf(request)
	return send(ctx, c, c.Gate.Propose, request, &request.IdempotencyKey)
}

// CallTool proposes a call as a model made it.
func (c *Client) CallTool(ctx context.Context, request *gatev1.CallToolRequest) (*gatev1.ProposeResponse, error) {
	request = proto.CloneOf(request)
	return send(ctx, c, c.Gate.CallTool, request, &request.IdempotencyKey)
}

// Undo proposes to take an action back.
func (c *Client) Undo(ctx context.Context, request *gatev1.UndoRequest) (*gatev1.ProposeResponse, error) {
	request = proto.CloneOf(request)
	return send(ctx, c, c.Gate.Undo, request, &request.IdempotencyKey)
}

// SubmitPlan starts a plan. [Client.Wait] follows it to its end.
func (c *Client) SubmitPlan(ctx context.Context, request *gatev1.SubmitPlanRequest) (*gatev1.ProposeResponse, error) {
	request = proto.CloneOf(request)
	return send(ctx, c, c.Gate.SubmitPlan, request, &request.IdempotencyKey)
}

type method[In, Out any] = func(context.Context, In, ...grpc.CallOption) (Out, error)

func send[In any](ctx context.Context, c *Client, rpc method[In, *gatev1.ProposeResponse], request In, key *string) (*gatev1.ProposeResponse, error) {
	*key = cmp.Or(*key, rand.Text())
	return retrying(ctx, c, rpc, request)
}

func retrying[In, Out any](ctx context.Context, c *Client, rpc method[In, Out], request In) (Out, error) {
	var end time.Time
	for pause := retryPause / 4; ; pause = min(2*pause, longestPause) {
		response, err := rpc(ctx, request)
		if end.IsZero() { // from the first failure, since a call can take long
			end = time.Now().Add(c.retryFor)
		}
		if !passing(err) || time.Until(end) < pause || !sleep(ctx, pause) {
			return response, err
		}
	}
}

func passing(err error) bool {
	return status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted
}

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
