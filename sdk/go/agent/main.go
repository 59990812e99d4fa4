// Command agent is an agent on the Anthropic Messages API: go run ./sdk/go/agent "Fix the typo in the README"
//
// Set ANTHROPIC_API_KEY, ANTHROPIC_MODEL, INTERLOCK_ADDRESS and INTERLOCK_TOKEN.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
)

type object = map[string]any

func main() {
	ctx := context.Background()
	gate := must(client.New(client.Options{Address: os.Getenv("INTERLOCK_ADDRESS"), Token: os.Getenv("INTERLOCK_TOKEN")}))
	tools := client.AnthropicTools(must(gate.ListTools(ctx)))
	messages := []object{{"role": "user", "content": os.Args[len(os.Args)-1]}}
	for range 20 {
		content := askModel(object{"model": os.Getenv("ANTHROPIC_MODEL"), "max_tokens": 4096, "messages": messages, "tools": tools})
		var blocks []struct {
			Type, Text, ID, Name string
			Input                json.RawMessage
		}
		must(0, json.Unmarshal(content, &blocks))
		var results []object
		for _, block := range blocks {
			if fmt.Println(block.Text); block.Type != "tool_use" {
				continue
			}
			answer := must(gate.CallTool(ctx, &gatev1.CallToolRequest{Tool: block.Name, ArgumentsJson: string(block.Input), IdempotencyKey: block.ID}))
			if client.Pending(answer) {
				fmt.Fprintln(os.Stderr, "waiting for action", answer.GetActionId())
				answer = must(gate.Wait(ctx, answer))
			}
			results = append(results, object{"type": "tool_result", "tool_use_id": block.ID, "content": client.ToolResult(answer), "is_error": client.Failed(answer)})
		}
		if results == nil {
			return
		}
		messages = append(messages, object{"role": "assistant", "content": content}, object{"role": "user", "content": results})
	}
	log.Fatal("the model did not finish in 20 turns")
}

func askModel(body object) json.RawMessage {
	url := cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), "https://api.anthropic.com") + "/v1/messages"
	request := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(must(json.Marshal(body))))) //nolint:gosec // the user's own setting
	request.Header = http.Header{"X-Api-Key": {os.Getenv("ANTHROPIC_API_KEY")}, "Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"}}
	response := must(http.DefaultClient.Do(request)) //nolint:gosec,bodyclose // as above, and closed below
	var reply struct{ Content, Error json.RawMessage }
	if err := cmp.Or(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()); err != nil || reply.Error != nil {
		log.Fatalf("the model gave no answer: %v %q", err, reply.Error)
	}
	return reply.Content
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
