package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/testbed"
)

// door sends a proposal as an agent.
type door func(agent int, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error)

// grpcDoor is one connection, which all agents share.
func grpcDoor(t testing.TB, address string) door {
	d, conn, err := dial(address)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, conn.Close()) })
	return d
}

func dial(address string) (door, io.Closer, error) {
	conn, err := grpc.NewClient("passthrough:///"+address, append(process.GRPCDialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	var signedIn [agents]context.Context
	for i := range signedIn {
		signedIn[i] = metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+agentToken(i))
	}
	gate := gatev1.NewGateServiceClient(conn)
	return func(agent int, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
		return gate.Propose(signedIn[agent], request)
	}, conn, err
}

// jsonDoor uses HTTP/1.1, with a kept connection for each caller.
func jsonDoor(url string) door {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	return func(agent int, proposal *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
		body, _ := protojson.Marshal(proposal) // its text is ASCII
		request, err := http.NewRequest(http.MethodPost, url+gatev1.GateService_Propose_FullMethodName, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header = http.Header{"Authorization": {"Bearer " + agentToken(agent)}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close() //nolint:errcheck // it was only read
		if body, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
		answer := &gatev1.ProposeResponse{}
		return answer, protojson.Unmarshal(body, answer)
	}
}

// mcpDoor sends what an MCP client would, and reads the result out of its text.
func mcpDoor(url string) door {
	return func(agent int, proposal *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
		result, err := testbed.CallMCP(url+"/mcp/propose", agentToken(agent), proposal.GetTool(),
			fmt.Sprintf(`{"component": %q, "reason": %q, %s`, proposal.GetComponent(), proposal.GetReason(), proposal.GetArgsJson()[1:]))
		if err != nil {
			return nil, err
		}
		var said struct {
			Outcome string
			Result  json.RawMessage
		}
		err = json.Unmarshal([]byte(result.Content[0].Text), &said)
		return &gatev1.ProposeResponse{Outcome: gatev1.Outcome(gatev1.Outcome_value["OUTCOME_"+said.Outcome]), ResultJson: string(said.Result)}, err
	}
}

func BenchmarkInterfaces(b *testing.B) {
	s := newSite(b, 1, 0, onPostgres(testbed.DurablePostgres(b).URL(b)))
	native := s.interlock("gRPC", 1)
	stacks := []*stack{native, {"JSON", []door{jsonDoor(s.gates[0].URL)}, native.own}, {"MCP", []door{mcpDoor(s.gates[0].URL)}, native.own}}
	alone := compare(b, "Reads, one caller", load{errands: s.reads(), callers: 1}, stacks...)
	report("mcp_p50_ratio", alone[2].answered.at(0.5)/alone[1].answered.at(0.5))
	busy := compare(b, "Reads, 64 callers", load{errands: s.reads(), callers: callers}, stacks...)
	report("mcp_cost_ratio", busy[1].rate()/busy[2].rate())
	s.verify()
}
