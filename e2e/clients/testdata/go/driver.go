// Driver carries out the steps of e2e/clients, one on each line of standard input, with the Go SDK.
package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/status"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
)

type step struct {
	Do, Component, Tool, Key, Goal, Traceparent, Ambient string
	Args                                                 json.RawMessage
	DryRun                                               bool `json:"dry_run"`
	Steps                                                []step
	Seconds                                              float64
	Times                                                int
}

// args may be an object, or a string with its text.
func (s step) args() (text string) {
	if json.Unmarshal(s.Args, &text) != nil {
		return string(s.Args)
	}
	return text
}

type driver struct {
	gate *client.Client
	last *gatev1.ProposeResponse
}

func main() {
	err := run()
	if failure, isStatus := status.FromError(err); !isStatus {
		reply(map[string]any{"error": err.Error()})
	} else if err != nil {
		reply(map[string]any{"error": code.Code(failure.Code()).String()})
	}
}

func reply(fields map[string]any) { _ = json.NewEncoder(os.Stdout).Encode(fields) }

func run() (err error) {
	options := client.Options{Address: os.Getenv("INTERLOCK_ADDRESS"), Token: os.Getenv("INTERLOCK_TOKEN")}
	if options.RetryFor, err = time.ParseDuration(os.Getenv("RETRY_SECONDS") + "s"); err != nil {
		return err
	}
	if certificates, err := os.ReadFile(os.Getenv("INTERLOCK_CA_FILE")); err == nil {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM(certificates)
	}
	var d driver
	if d.gate, err = client.New(options); err != nil {
		return err
	}
	for steps := json.NewDecoder(os.Stdin); ; {
		var s step
		if err := steps.Decode(&s); errors.Is(err, io.EOF) {
			return d.gate.Close()
		} else if err != nil {
			return err
		}
		fields, err := d.answer(s)
		if err != nil {
			return err
		}
		reply(fields)
	}
}

func (d *driver) answer(s step) (fields map[string]any, err error) {
	ctx := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": cmp.Or(s.Traceparent, s.Ambient)})
	switch s.Do {
	case "tools":
		tools, err := d.gate.ListTools(ctx)
		return map[string]any{"anthropic": client.AnthropicTools(tools), "openai": client.OpenAITools(tools)}, err
	case "time":
		return d.timeCalls(ctx, s)
	}
	d.last, err = d.perform(ctx, s)
	return map[string]any{
		"text": client.ToolResult(d.last), "failed": client.Failed(d.last),
		"trace_id": d.last.GetTraceId(), "undo_tool": d.last.GetReceipt().GetUndo().GetTool(),
	}, err
}

func (d *driver) perform(ctx context.Context, s step) (*gatev1.ProposeResponse, error) {
	switch s.Do {
	case "propose":
		return d.gate.Propose(ctx, &gatev1.ProposeRequest{Component: s.Component, Tool: s.Tool, ArgsJson: s.args(), DryRun: s.DryRun, IdempotencyKey: s.Key})
	case "call_tool":
		return d.gate.CallTool(ctx, &gatev1.CallToolRequest{Tool: s.Tool, ArgumentsJson: s.args(), IdempotencyKey: s.Key})
	case "undo":
		return d.gate.Undo(ctx, &gatev1.UndoRequest{ActionId: d.last.GetActionId(), IdempotencyKey: s.Key})
	case "plan":
		plan := &gatev1.SubmitPlanRequest{Intent: &gatev1.Intent{Goal: s.Goal}, IdempotencyKey: s.Key}
		for _, each := range s.Steps {
			plan.Intent.Steps = append(plan.Intent.Steps, &gatev1.IntentStep{Component: each.Component, Tool: each.Tool})
			plan.Steps = append(plan.Steps, &gatev1.Step{Component: each.Component, Tool: each.Tool, ArgsJson: each.args()})
		}
		return d.gate.SubmitPlan(ctx, plan)
	case "resume":
		return d.gate.Gate.Resume(ctx, &gatev1.ResumeRequest{ActionId: d.last.GetActionId()})
	case "wait":
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(time.Duration(s.Seconds*float64(time.Second)), time.Hour))
		defer cancel()
		return d.gate.Wait(ctx, d.last)
	}
	return nil, fmt.Errorf("no such step: %s", s.Do)
}

func (d *driver) timeCalls(ctx context.Context, s step) (map[string]any, error) {
	request, times := &gatev1.ProposeRequest{Component: s.Component, Tool: s.Tool, ArgsJson: s.args()}, make([]float64, s.Times)
	for i := range times {
		start := time.Now()
		answer, err := d.gate.Propose(ctx, request)
		times[i] = 1000 * time.Since(start).Seconds()
		if answer.GetOutcome() != gatev1.Outcome_OUTCOME_OK {
			return nil, cmp.Or(err, errors.New(answer.GetMessage()))
		}
	}
	slices.Sort(times)
	return map[string]any{"median_ms": times[len(times)/2]}, nil
}
