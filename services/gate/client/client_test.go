package client_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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

func TestProposeAddsAKeyToACopyAndKeepsTheCallersOwn(t *testing.T) {
	w := gatetest.New(t, gatetest.Options{})
	gate := connect(w, w.GRPCAddress, w.Token(gatetest.Agent))
	for branch, key := range map[string]string{"unkeyed": "", "keyed": "mine"} {
		request := gatetest.Keyed(key, gatetest.Commit(branch, "hello.txt", "Hello\n"))
		answer, err := gate.Propose(t.Context(), request)
		w.Must(err)
		stored := w.As(gatetest.Agent).Action(answer.GetActionId()).GetIdempotencyKey()
		if stored == "" || key != "" && stored != key || request.GetIdempotencyKey() != key {
			t.Errorf("given the key %q, the gate has %q and the request %q", key, stored, request.GetIdempotencyKey())
		}
	}
}
