package api_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestBytesPastTheLimitAreShedUnlessTheCallIsAlone(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.BytesInFlight = 1000 }})
	large := Read()
	large.Reason = strings.Repeat("x", 2000)
	release, answers := holdReads(w), make(chan Answer)
	go func() { answers <- w.As(Agent).Send(large) }()
	w.Eventually("the read is in flight", func() bool { return w.Adapter.Calls("Read") == 1 })
	_, err := w.As(Agent).Propose(t.Context(), Read())
	w.WantError(err, codes.ResourceExhausted, "limit")
	release()
	(<-answers).Is("OK")
	w.As(Agent).Send(large).Is("OK")
}

func TestCallHoldsItsPlaceFromItsHeadersUntilItsCallerLeaves(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.CallsInFlight = 1 }})
	conn, err := grpc.NewClient(w.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	w.Must(err)
	defer func() { w.Must(conn.Close()) }()
	ctx, leave := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+w.Token(Agent)))
	_, err = conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, gatev1.GateService_Propose_FullMethodName)
	w.Must(err)
	_, err = gatev1.NewGateServiceClient(conn).Propose(ctx, Read())
	w.WantError(err, codes.ResourceExhausted, "limit")
	leave()
	w.Eventually("the place is free", func() bool {
		_, err := w.As(Agent).Propose(t.Context(), Read())
		return status.Code(err) == codes.OK
	})
}
