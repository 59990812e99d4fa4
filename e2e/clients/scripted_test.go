package clients

import (
	"encoding/json"
	"net"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// serveScript stands in for a gate, to give the failures that a real one can't be made to give on cue.
// Each entry answers one call, with a gRPC status or a response. The client must use them all, with one key.
func serveScript(t *testing.T, script []json.RawMessage) (address string) {
	var (
		mu    sync.Mutex
		calls int
		keys  = map[string]bool{}
	)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		mu.Lock()
		defer mu.Unlock()
		var request any = &emptypb.Empty{}
		if method, _ := grpc.MethodFromServerStream(stream); method == gatev1.GateService_Propose_FullMethodName {
			request = &gatev1.ProposeRequest{}
		}
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		if proposal, ok := request.(*gatev1.ProposeRequest); ok {
			keys[proposal.GetIdempotencyKey()] = true
		}
		if calls++; calls > len(script) {
			return status.Error(codes.OutOfRange, "the script has ended")
		}
		entry, answer := string(script[calls-1]), &gatev1.ProposeResponse{}
		if code := codes.OK; json.Unmarshal([]byte(entry), &code) == nil {
			return status.Error(code, "as scripted")
		}
		if err := protojson.Unmarshal([]byte(strings.ReplaceAll(entry, "${5 MiB}", strings.Repeat("x", 5<<20))), answer); err != nil {
			return err
		}
		return stream.SendMsg(answer)
	}))
	listener, err := net.Listen("tcp", harness.AnyPort)
	harness.Must(t, err)
	go server.Serve(listener) //nolint:errcheck // it ends at Stop
	t.Cleanup(func() {
		server.Stop()
		mu.Lock()
		defer mu.Unlock()
		if calls != len(script) || len(keys) != 1 || keys[""] {
			t.Errorf("%d calls came with the keys %v, want %d with one key", calls, keys, len(script))
		}
	})
	return listener.Addr().String()
}
