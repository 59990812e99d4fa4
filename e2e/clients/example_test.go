package clients

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
)

// dialect is what differs between the model APIs.
type dialect struct {
	// prefix starts the names of the example's variables.
	prefix, path, keyHeader string
	// schemaField is in each tool's description, and idField in each result.
	schemaField, idField string
	call                 func(id, tool, arguments string) object
	say                  func(text string) object
}

var anthropic = dialect{
	prefix: "ANTHROPIC", path: "/v1/messages", keyHeader: "X-Api-Key", schemaField: "input_schema", idField: "tool_use_id",
	call: func(id, tool, arguments string) object {
		return object{"stop_reason": "tool_use", "content": []object{{"type": "tool_use", "id": id, "name": tool, "input": json.RawMessage(arguments)}}}
	},
	say: func(text string) object {
		return object{"stop_reason": "end_turn", "content": []object{{"type": "text", "text": text}}}
	},
}

var openAI = dialect{
	prefix: "OPENAI", path: "/chat/completions", keyHeader: "Authorization", schemaField: "parameters", idField: "tool_call_id",
	call: func(id, tool, arguments string) object {
		calls := []object{{"id": id, "type": "function", "function": object{"name": tool, "arguments": arguments}}}
		return object{"choices": []object{{"message": object{"role": "assistant", "content": nil, "tool_calls": calls}}}}
	},
	say: func(text string) object {
		return object{"choices": []object{{"message": object{"role": "assistant", "content": text}}}}
	},
}

// The scripted model reads, is refused, and then commits with a person's approval.
func runExample(t *testing.T, w *world, client installed) {
	api := client.model
	turns := []struct {
		// heard must be in the last message.
		heard []string
		reply object
	}{
		{[]string{"Greet the world"}, api.call("call_1", "git_read_file", `{"component": "demo", "path": "README.md"}`)},
		{[]string{api.idField, "call_1", "# Demo"}, api.call("call_2", "drop_everything", `{"component": "demo"}`)},
		{[]string{api.idField, "call_2", "UNKNOWN_TOOL"}, api.call("call_3", "git_commit",
			`{"component": "demo", "branch": "review-example", "message": "Greet", "files": [{"path": "hello.txt", "content": "hello"}]}`)},
		{[]string{api.idField, "call_3", "VERIFIED"}, api.say("I have greeted it.")},
	}
	var asked atomic.Int32
	model := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var request struct {
			Model    string
			Tools    json.RawMessage
			Messages []json.RawMessage
		}
		body, _ := io.ReadAll(in.Body)
		turn := int(asked.Add(1)) - 1
		if json.Unmarshal(body, &request) != nil || turn >= len(turns) || len(request.Messages) != 2*turn+1 || request.Model != "scripted" ||
			in.URL.Path != api.path || !strings.HasSuffix(in.Header.Get(api.keyHeader), "test-key") || !strings.Contains(string(request.Tools), api.schemaField) {
			t.Errorf("turn %d is malformed: %s %.500s", turn, in.URL, body)
			out.WriteHeader(http.StatusBadRequest)
			return
		}
		for _, phrase := range turns[turn].heard {
			if last := string(request.Messages[2*turn]); !strings.Contains(last, phrase) {
				t.Errorf("turn %d lacks %q: %s", turn, phrase, last)
			}
		}
		_ = json.NewEncoder(out).Encode(turns[turn].reply) // the example fails without it
	}))
	defer model.Close()

	env := w.env(map[string]string{api.prefix + "_BASE_URL": model.URL, api.prefix + "_API_KEY": "test-key", api.prefix + "_MODEL": "scripted"})
	agent := harness.Start(t, harness.Command(env, client.example[0], append(client.example[1:], "Greet the world")...))
	w.approve(agent.AwaitLog(`waiting for action (\w+)\n`)[1])
	agent.Wait().Want(0, "I have greeted it.")
	if text := w.install.Git("show", "review-example:hello.txt"); text != "hello" {
		t.Errorf("the branch has %q", text)
	}
}
