package gatetest

import (
	"context"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

// Adapter is a real adapter behind a tap that counts calls, and lets a test misbehave in its place.
type Adapter struct {
	Address string
	Real    *kit.Service

	mu    sync.Mutex
	calls map[string]int
	hooks Hooks
}

// Hooks replace the adapter's methods. A nil one leaves the real method.
type Hooks struct {
	Describe func(context.Context, *adapterv1.DescribeRequest) (*adapterv1.DescribeResponse, error)
	Read     func(context.Context, *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error)
	Preview  func(context.Context, *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error)
	Apply    func(context.Context, *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error)
	Observe  func(context.Context, *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error)
}

func startAdapter(w *World, adapter kit.Adapter, name, components string) *Adapter {
	w.write("adapters/"+name+".yaml", "adapter: "+adapter.System+"\ncomponents: "+components+"\n")
	file, err := adapterconfig.Load(w.Dir.Path("adapters", name+".yaml"))
	w.Must(err)
	down, err := floor.Resolve("full", false)
	w.Must(err)
	service, err := kit.Open(adapter, file, down)
	w.Must(err)
	files, err := w.Dir.IssueAdapterCertificate(name)
	w.Must(err)
	keys, err := files.Load()
	w.Must(err)

	listener := w.listen()
	a := &Adapter{Address: listener.Addr().String(), Real: service, calls: map[string]int{}}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		ended <- kit.Serve(ctx, listener, tap{a}, keys, noop.NewTracerProvider().Tracer(""), slog.New(slog.DiscardHandler))
	}()
	w.T.Cleanup(func() {
		cancel()
		w.Must(<-ended)
		w.Must(service.Close())
	})
	return a
}

// Hook replaces all hooks.
func (a *Adapter) Hook(hooks Hooks) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hooks = hooks
}

// Calls counts the calls of a method, such as "Apply".
func (a *Adapter) Calls(method string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls[method]
}

type tap struct{ *Adapter }

func (t tap) count(method string) Hooks {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls[method]++
	return t.hooks
}

func either[In, Out any](hook, genuine func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	if hook != nil {
		return hook
	}
	return genuine
}

func (t tap) Describe(ctx context.Context, in *adapterv1.DescribeRequest) (*adapterv1.DescribeResponse, error) {
	return either(t.count("Describe").Describe, t.Real.Describe)(ctx, in)
}

func (t tap) Resolve(ctx context.Context, in *adapterv1.ResolveRequest) (*adapterv1.ResolveResponse, error) {
	return t.Real.Resolve(ctx, in)
}

func (t tap) Read(ctx context.Context, in *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
	return either(t.count("Read").Read, t.Real.Read)(ctx, in)
}

func (t tap) Preview(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
	return either(t.count("Preview").Preview, t.Real.Preview)(ctx, in)
}

func (t tap) Apply(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
	return either(t.count("Apply").Apply, t.Real.Apply)(ctx, in)
}

func (t tap) Observe(ctx context.Context, in *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error) {
	return either(t.count("Observe").Observe, t.Real.Observe)(ctx, in)
}

// HoldApplies keeps each Apply waiting until it is released or cancelled.
func (a *Adapter) HoldApplies() (release func()) {
	held, release := context.WithCancel(context.Background())
	a.Hook(Hooks{Apply: func(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
		select {
		case <-held.Done():
		case <-ctx.Done():
		}
		return a.Real.Apply(ctx, in)
	}})
	return release
}
