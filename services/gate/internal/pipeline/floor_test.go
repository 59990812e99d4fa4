package pipeline_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/client"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

type entrance func(*World, *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error)

// entrances lists every way in which a new proposal can reach the pipeline.
func entrances() map[string]entrance {
	const method = gatev1.GateService_Propose_FullMethodName
	return map[string]entrance{
		"gRPC": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			return w.As(Agent).Gate.Propose(w.T.Context(), request)
		},
		"gRPC on the HTTP port": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			c, err := client.New(client.Options{Address: w.URL, Token: w.Token(Agent)})
			w.Must(err)
			defer func() { w.Must(c.Close()) }()
			return c.Propose(w.T.Context(), request)
		},
		"JSON": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			_, body := w.As(Agent).Post(method, "application/json", []byte(protojson.Format(request)))
			response := &gatev1.ProposeResponse{}
			return response, protojson.Unmarshal(body, response)
		},
		"gRPC-Web": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			frame, err := proto.MarshalOptions{}.MarshalAppend(binary.BigEndian.AppendUint32([]byte{0}, uint32(proto.Size(request))), request)
			w.Must(err)
			_, body := w.As(Agent).Post(method, "application/grpc-web+proto", frame)
			response := &gatev1.ProposeResponse{}
			return response, proto.Unmarshal(body[5:5+binary.BigEndian.Uint32(body[1:])], response)
		},
		"MCP": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			arguments := fmt.Sprintf(`{"component": %q, "dry_run": %t, %s`, request.GetComponent(), request.GetDryRun(), request.GetArgsJson()[1:])
			result, err := testbed.CallMCP(w.URL+"/mcp/propose", w.Token(Agent), request.GetTool(), strings.Replace(arguments, ", }", "}", 1))
			w.Must(err)
			var said struct{ Outcome, Code, Message string }
			err = json.Unmarshal([]byte(result.Content[0].Text), &said)
			return &gatev1.ProposeResponse{Outcome: gatev1.Outcome(gatev1.Outcome_value["OUTCOME_"+said.Outcome]), Code: gatev1.Code(gatev1.Code_value["CODE_"+said.Code]), Message: said.Message}, err
		},
		"CLI": func(w *World, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
			args := []string{"call", "-o", "json", request.GetComponent(), request.GetTool(), "-"}
			if request.GetDryRun() {
				args = append(args, "--dry-run")
			}
			_, output := w.As(Agent).CLI(request.GetArgsJson(), args...)
			response := &gatev1.ProposeResponse{}
			return response, protojson.Unmarshal([]byte(output), response)
		},
	}
}

// everyMutation yields a call for each Mutate row of the table. Those on Git and PostgreSQL would pass.
func everyMutation(w *World) (requests []*gatev1.ProposeRequest) {
	samples := map[string]*gatev1.ProposeRequest{
		"git_commit":        Commit("fix", "a.txt", "a\n"),
		"git_delete_branch": Call("git_delete_branch", `{"branch": "old"}`),
		"postgres_write":    OnShop("postgres_write", `{"sql": "UPDATE orders SET status = 'ok' WHERE id = 1"}`),
		"postgres_ddl":      OnShop("postgres_ddl", `{"sql": "CREATE TABLE notes ()"}`),
		"postgres_cancel":   OnShop("postgres_cancel", `{"pid": `+w.Shop.Sleeper()+`}`),
	}
	for _, row := range table.Rows() {
		if row.Effect == tool.Read {
			continue
		}
		if samples[row.Name] == nil { // this world has no such system
			samples[row.Name] = Call(row.Name, `{}`)
		}
		requests = append(requests, samples[row.Name], Dry(proto.CloneOf(samples[row.Name])))
	}
	return requests
}

func TestFloorRefusesEveryMutationAtEveryEntrance(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Observation: true, Shop: true, Policy: WithShop(Standing())})
	w.Git("branch", "old", "main")
	mutations := everyMutation(w)
	for name, send := range entrances() {
		t.Log(name)
		for _, request := range mutations {
			w.As(Agent).Answer(send(w, request)).Is("WRITE_FLOOR", "INTERLOCK_MODE=full")
		}
		w.As(Agent).Answer(send(w, Read())).Is("OK")
	}
	if previews, applies := w.Adapter.Calls("Preview")+w.Shop.Calls("Preview"), w.Adapter.Calls("Apply")+w.Shop.Calls("Apply"); previews+applies > 0 {
		t.Fatalf("the adapter saw %d previews and %d applies", previews, applies)
	}

	// The control: only the floor stood in the way.
	w.Restart("full")
	for _, send := range entrances() {
		for _, request := range mutations {
			if answer := w.As(Agent).Answer(send(w, request)); answer.GetCode() != 0 && (request.GetArgsJson() != `{}` || answer.Verdict() != "INVALID_ARGUMENTS") {
				t.Errorf("%s with the floor down: %v", request.GetTool(), answer.ProposeResponse)
			}
		}
	}
}

func TestFloorRefusesAResumeAnUndoAndTheGatesOwnRun(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	done := w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
	request := Commit("main", "b", "b")
	request.RunWhenApproved = true
	waiting := w.As(Agent).Send(request).Is("NEEDS_APPROVAL")
	previews := w.Adapter.Calls("Preview")

	w.Restart("")
	w.Must(w.As(Approver).Approve(waiting))
	w.As(Agent).Resume(waiting).Is("WRITE_FLOOR")
	w.As(Agent).Send(request).Is("WRITE_FLOOR")
	w.As(Agent).Undo(done).Is("WRITE_FLOOR")
	if w.Adapter.Calls("Preview") != previews || w.Adapter.Calls("Apply") != 1 {
		t.Fatal("the adapter saw a preview or an apply")
	}

	w.Restart("full")
	w.Eventually("the gate runs it", func() bool { return w.As(Agent).Action(waiting.GetActionId()).GetReceipt() != nil })
}

func TestUnknownToolIsRefusedWhateverItIsCalled(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	for _, name := range []string{"", "git_read", "GIT_READ_FILE", "git_read_file ", "git_*", "a\x00\x1b[2J"} {
		w.As(Agent).Send(Call(name, `{"path": "README.md"}`)).Is("UNKNOWN_TOOL")
	}
	if calls := w.Adapter.Calls("Read") + w.Adapter.Calls("Preview"); calls > 0 {
		t.Fatalf("the adapter saw %d calls", calls)
	}
}
