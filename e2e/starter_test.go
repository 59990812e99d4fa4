package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

const proposeMethod = "interlock.gate.v1.GateService/Propose"

// entrance sends a proposal as the agent.
type entrance func(*testing.T, *harness.Gate, *gatev1.ProposeRequest) *gatev1.ProposeResponse

var entrances = map[string]entrance{
	"CLI": func(_ *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
		return gate.Agent.Call(request.GetComponent(), request.GetTool(), request.GetArgsJson())
	},
	"SDK": func(t *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
		answer, err := gate.Agent.SDK().Propose(t.Context(), request)
		harness.Must(t, err)
		return answer
	},
	"curl": func(t *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
		return answerOf(t, curl(t, gate, request))
	},
	"grpcurl on the gRPC port": func(t *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
		return answerOf(t, grpcurl(t, "-H", bearer(gate), "-d", protojson.Format(request), gate.GRPC, proposeMethod))
	},
	"grpcurl on the HTTP port": func(t *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
		return answerOf(t, grpcurl(t, "-H", bearer(gate), "-d", protojson.Format(request), httpPort(gate), proposeMethod))
	},
}

func bearer(gate *harness.Gate) string { return "Authorization: Bearer " + gate.Agent.Token }

func httpPort(gate *harness.Gate) string {
	_, hostPort, _ := strings.Cut(gate.URL, "://")
	return hostPort
}

func curl(t *testing.T, gate *harness.Gate, request *gatev1.ProposeRequest) harness.Result {
	return harness.Run(t, harness.Command(nil, testbed.Program(t, "curl"), "--disable", "--silent", "--show-error",
		"-H", bearer(gate), "-H", "Content-Type: application/json", "-d", protojson.Format(request), gate.URL+"/"+proposeMethod))
}

// grpcurl has no proto files, so it learns the API by reflection.
func grpcurl(t *testing.T, args ...string) harness.Result {
	return harness.Run(t, harness.Command(nil, testbed.Program(t, "grpcurl"), append([]string{"-plaintext"}, args...)...))
}

func answerOf(t *testing.T, result harness.Result) *gatev1.ProposeResponse {
	t.Helper()
	answer := &gatev1.ProposeResponse{}
	result.Want(0).Decode(answer)
	return answer
}

func TestAStarterInstallReadsAndCommitsOnlyInFullMode(t *testing.T) {
	t.Parallel()
	for name, propose := range entrances {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			gate := install.Up()
			read := propose(t, gate, &gatev1.ProposeRequest{Component: "demo", Tool: "git_read_file", ArgsJson: readme})
			if wantOutcome(t, read, gatev1.Outcome_OUTCOME_OK); !strings.Contains(read.GetResultJson(), "# Demo") {
				t.Errorf("read %s", read.GetResultJson())
			}
			commit := &gatev1.ProposeRequest{Component: "demo", Tool: "git_commit", ArgsJson: commitTo("fix")}
			wantRefusal(t, propose(t, gate, commit), gatev1.Code_CODE_WRITE_FLOOR)
			if branch := install.Git("branch", "--list", "fix"); branch != "" {
				t.Fatalf("the refused commit made the branch %s", branch)
			}
			gate.Stop().Want(0)

			install.LetCommitsStand()
			answer := propose(t, install.Up(harness.FullMode), commit)
			wantOutcome(t, answer, gatev1.Outcome_OUTCOME_VERIFIED)
			if content := install.Git("show", "fix:hello.txt"); content != "Hello" {
				t.Errorf("git shows %q", content)
			}
			if id := install.Git("log", "-1", "--format=%(trailers:key=Interlock-Action,valueonly)", "fix"); id == "" || id != answer.GetActionId() {
				t.Errorf("the trailer names %q, and the answer %q", id, answer.GetActionId())
			}
			install.Git("fsck", "--strict")
		})
	}
}

func TestAnyOtherModeRefusesToStart(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	for _, mode := range []string{"FULL", "full ", "true", "1", "observe"} {
		env := "INTERLOCK_MODE=" + mode
		for _, command := range []*exec.Cmd{install.UpCommand(env), install.ServeCommand(env), install.AdapterCommand("git", "demo", env)} {
			harness.Run(t, command).Want(1, `INTERLOCK_MODE is "`+mode+`"`, "observation")
		}
	}
}

func TestHealthAndReflectionAreServedOnBothPorts(t *testing.T) {
	t.Parallel()
	gate := harness.Init(t).Serve()
	for _, port := range []string{gate.GRPC, httpPort(gate)} {
		grpcurl(t, port, "grpc.health.v1.Health/Check").Want(0, `"SERVING"`)
		grpcurl(t, port, "list").Want(0, "interlock.gate.v1.GateService", "interlock.admin.v1.AdminService")
		const unauthenticated = 64 + 16 // grpcurl adds 64 to the gRPC code
		grpcurl(t, port, proposeMethod).Want(unauthenticated)
	}
}

func TestProbesNeedNoToken(t *testing.T) {
	t.Parallel()
	gate := harness.Init(t).Serve()
	for _, path := range []string{"/healthz", "/readyz"} {
		harness.Run(t, harness.Command(nil, testbed.Program(t, "curl"), "--disable", "--silent", "--fail", gate.URL+path)).Want(0, "ok")
	}
}
