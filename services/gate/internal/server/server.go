// Package server puts the parts of one gate replica together, and runs it.
package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/version"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/api"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/bundlefile"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/metrics"
	"github.com/interlock/interlock/services/gate/internal/notify"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/registry"
	"github.com/interlock/interlock/services/gate/internal/signin"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

// Options are a replica's inputs. Of its environment it reads only the OTEL_* variables.
type Options struct {
	Config *config.Config
	// Mode is the value of INTERLOCK_MODE.
	Mode   string
	Tracer trace.Tracer
	// CallLog gets a line for each proposal, and Log all else.
	Log, CallLog *slog.Logger
}

// Gate is a replica that has booted.
type Gate struct {
	handlers *api.Handlers
	notifier *notify.Notifier
	agents   *trust.Agents
	provider *signin.Provider
}

// Boot does all that can fail for a mistake in the settings or the policy.
func Boot(ctx context.Context, o Options) (_ *Gate, err error) {
	c := o.Config
	parts := pipeline.Parts{Config: c, Tracer: o.Tracer, Log: o.Log, CallLog: o.CallLog}
	if _, err := floor.Resolve(o.Mode, false); err != nil {
		return nil, err // before a store is made
	}
	keys, err := c.AdapterTLS.Load()
	if err != nil {
		return nil, c.Source.At("adapter_tls").Errorf("%w", err)
	}
	agents, err := trust.NewAgents(c, o.Log)
	if err != nil {
		return nil, err
	}
	provider, err := signin.NewProvider(c, o.Log)
	if err != nil {
		return nil, err
	}
	if parts.Metrics, err = metrics.New(ctx); err != nil {
		return nil, err
	}
	if parts.Store, err = OpenStore(ctx, c, false, o.Log); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, parts.Store.Close())
		}
	}()
	noteEngine(ctx, c, o.Log)
	// One state serves both, so a panic either raises this floor or ends this replica.
	atBoot := parts.Store.Control()
	parts.Brake = halt.NewBrake(parts.Store, atBoot, o.Log)
	if parts.Floor, err = floor.Resolve(o.Mode, atBoot.Panic.GetLocked()); err != nil {
		return nil, err
	}
	remote, err := bundlefile.Remote(c)
	if err != nil {
		return nil, err
	}
	if parts.Policy, err = policy.Start(ctx, c.PolicyFolder(), remote, parts.Store, o.Log); err != nil {
		return nil, err
	}
	first := map[string][sha256.Size]byte{}
	for _, token := range c.FirstTokens {
		first[token.Principal] = token.Hash()
	}
	if err := identity.Seed(ctx, parts.Store, first); err != nil {
		return nil, err
	}
	notifier, err := notify.New(ctx, c, parts.Store, o.Log)
	if err != nil {
		return nil, err
	}
	parts.Accessor = accessor.New(parts.Floor, parts.Brake, parts.Policy, parts.Store, keys, c.Limits.AdapterTime, o.Log)
	if err := parts.Metrics.Watch(append(gauges(parts), notifier.Gauges()...)...); err != nil {
		return nil, err
	}

	started := audit.Event("gate.start", "system:gate", audit.Fields{"version": version.String(), "floor_up": parts.Floor.Up()})
	started.PolicyRevision = parts.Policy.Bundle().Revision
	parts.Store.Append(started).Wait(ctx)
	return &Gate{notifier: notifier, agents: agents, provider: provider, handlers: &api.Handlers{Parts: parts, Kernel: pipeline.New(parts), Registry: registry.Registry{Store: parts.Store, Accessor: parts.Accessor}}}, nil
}

// Adopt puts into service the adapters that run beside this replica, given by identity and address.
func (g *Gate) Adopt(ctx context.Context, adapters map[string]string) error {
	g.handlers.Accessor.UseLocal(adapters)
	var errs []error
	for adapter, address := range adapters {
		errs = append(errs, g.handlers.Registry.Adopt(ctx, adapter, address))
	}
	return errors.Join(errs...)
}

// Panic is for a panic that doesn't come through the API. [Gate.Serve] returns once it is stored.
func (g *Gate) Panic(ctx context.Context, reason string) {
	_ = g.handlers.Brake.Panic(ctx, "system:signal", reason) // it logs a failure, and keeps trying
}

// Serve answers calls until ctx ends, or returns [halt.ErrPanicked]. Calls in
// flight then get to finish, and dispatched actions to have their receipts.
func (g *Gate) Serve(ctx context.Context, httpListener, grpcListener net.Listener) error {
	h := g.handlers
	if h.Config.PublicURL == "" {
		h.Config.PublicURL = map[bool]string{true: "https://", false: "http://"}[h.Config.TLS.Cert != ""] + httpListener.Addr().String()
	}
	door := api.NewDoor(h.Parts, g.agents)
	defer door.Close()
	ports, err := g.ports(door, httpListener, grpcListener)
	if err != nil {
		return err
	}
	h.Log.InfoContext(ctx, "serving", "http", httpListener.Addr().String(), "grpc", grpcListener.Addr().String(), "floor_up", h.Floor.Up())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.Brake.Watch(ctx) })
	group.Go(func() error { return ports.Serve(ctx) })
	group.Go(func() error { h.Policy.Watch(ctx); return nil })
	group.Go(func() error { g.announce(ctx); return nil })
	group.Go(func() error { h.Kernel.Sweep(ctx); return nil })
	group.Go(func() error { g.notifier.Run(ctx, h.Config.PublicURL); return nil })
	return group.Wait()
}

// Close releases what Boot opened.
func (g *Gate) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	g.handlers.Kernel.Close(ctx)
	g.handlers.Metrics.Close()
	return errors.Join(g.handlers.Accessor.Close(), g.handlers.Store.Close())
}
