package client_test

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/gatetest"
)

func connect(w *gatetest.World, address, token string) *client.Client {
	gate, err := client.New(client.Options{Address: address, Token: token})
	w.Must(err)
	w.T.Cleanup(func() { w.Must(gate.Close()) })
	return gate
}

func TestEitherPortAnswersATokenAndRefusesAWrongOne(t *testing.T) {
	w := gatetest.New(t, gatetest.Options{})
	for _, address := range []string{w.URL, w.GRPCAddress} {
		answer, err := connect(w, address, w.Token(gatetest.Agent)).Propose(t.Context(), gatetest.Read())
		if err != nil || answer.GetResultJson() == "" {
			t.Errorf("%s: got %v, %v", address, answer, err)
		}
		if _, err := connect(w, address, "wrong").Propose(t.Context(), gatetest.Read()); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s: a wrong token got %v", address, err)
		}
	}
}

// keyWatcher notes the idempotency key that goes to the gate.
type keyWatcher struct {
	gatev1.GateServiceClient
	sent string
}

func (k *keyWatcher) Propose(ctx context.Context, request *gatev1.ProposeRequest, options ...grpc.CallOption) (*gatev1.ProposeResponse, error) {
	k.sent = request.GetIdempotencyKey()
	return k.GateServiceClient.Propose(ctx, request, options...)
}

func TestProposeAddsAKeyToACopyAndKeepsTheCallersOwn(t *testing.T) {
	w := gatetest.New(t, gatetest.Options{})
	gate := connect(w, w.GRPCAddress, w.Token(gatetest.Agent))
	watcher := &keyWatcher{GateServiceClient: gate.Gate}
	gate.Gate = watcher
	for branch, key := range map[string]string{"unkeyed": "", "keyed": "mine"} {
		request := gatetest.Keyed(key, gatetest.Commit(branch, "hello.txt", "Hello\n"))
		w.As(gatetest.Agent).Answer(gate.Propose(t.Context(), request)).Is("VERIFIED")
		if watcher.sent == "" || key != "" && watcher.sent != key || request.GetIdempotencyKey() != key {
			t.Errorf("given the key %q, the gate got %q and the request has %q", key, watcher.sent, request.GetIdempotencyKey())
		}
	}
}
