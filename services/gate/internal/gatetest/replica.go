package gatetest

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/server"
)

// Replica is one running gate.
type Replica struct {
	URL, GRPCAddress string
	// Stop shuts the gate down and returns what Serve did. It can be called again.
	Stop func() error
	// Ended is closed once the gate has ended, for whatever reason.
	Ended <-chan struct{}

	world   *World
	mu      sync.Mutex
	callers map[string]*Caller
}

// Start runs one more gate on the world's store, with this INTERLOCK_MODE.
func (w *World) Start(mode string) *Replica {
	w.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	gate, err := server.Boot(ctx, server.Options{
		Config: w.Settings(), Mode: mode,
		Tracer:  sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample())).Tracer("test"),
		CallLog: slog.New(slog.DiscardHandler),
		Log:     slog.New(slog.NewTextHandler(w.T.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	w.Must(err)
	adapters := map[string]string{mtls.Adapter("demo"): w.Adapter.Address}
	if w.Shop != nil {
		adapters[mtls.Adapter("shop")] = w.Shop.Address
	}
	w.Must(gate.Adopt(ctx, adapters))
	httpListener, grpcListener := w.listen(), w.listen()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = errors.Join(gate.Serve(ctx, httpListener, grpcListener), gate.Close())
	}()

	r := &Replica{URL: "http://" + httpListener.Addr().String(), GRPCAddress: grpcListener.Addr().String(), Ended: ended, world: w, callers: map[string]*Caller{}}
	r.Stop = sync.OnceValue(func() error {
		r.mu.Lock()
		for _, caller := range r.callers {
			_ = caller.Close()
		}
		r.mu.Unlock()
		cancel()
		<-ended
		return err
	})
	w.T.Cleanup(func() { _ = r.Stop() })
	return r
}

// Restart replaces the world's gate.
func (w *World) Restart(mode string) {
	w.T.Helper()
	_ = w.Stop()
	w.Replica = w.Start(mode)
}

// Status returns what an admin sees.
func (r *Replica) Status() *adminv1.StatusResponse {
	r.world.T.Helper()
	status, err := r.As(Admin).Admin.Status(r.world.T.Context(), &adminv1.StatusRequest{})
	r.world.Must(err)
	return status
}

func (w *World) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	return listener
}
