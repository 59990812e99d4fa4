// Package up runs an install on one machine: the gate and each adapter as
// separate processes, restarted when they die.
//
// It holds the listening sockets itself, so addresses outlive a restart and
// callers wait instead of being turned away. Each child's standard input is a
// pipe from here, and a child ends when that closes, so none outlives `up`.
package up

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/server"
)

// rescanInterval is how often the adapters' folder is looked at.
const rescanInterval = 300 * time.Millisecond

// Options say what to run.
type Options struct {
	Dir    install.Dir
	Config *config.Config
	// Ready is called once, when every component can take calls.
	Ready func(url string)
	// Panics delivers the signals that ask for a panic.
	Panics <-chan os.Signal
	Log    *slog.Logger
}

// Run runs until ctx ends. It fails if anything dies before all is ready.
func Run(ctx context.Context, o Options) error {
	if _, err := floor.Resolve(os.Getenv(floor.Variable), false); err != nil {
		return err
	}
	held, err := lock(o.Dir)
	if err != nil {
		return err
	}
	defer held.Close() //nolint:errcheck // nothing is written to it
	if err := o.Dir.RenewGateCertificate(o.Config); err != nil {
		return err
	}
	var listeners []net.Listener
	for _, address := range []string{o.Config.Listen, o.Config.GRPCListen} {
		listener, err := process.Listen(ctx, address)
		if err != nil {
			return fmt.Errorf("%w; choose other ports with --listen and --grpc-listen", err)
		}
		defer listener.Close() //nolint:errcheck // nothing is written to it
		listeners = append(listeners, listener)
	}
	tlsConfig, err := server.TLS(o.Config, listeners...)
	if err != nil {
		return err
	}
	url := "http://" + dialAddress(listeners[0])
	if tlsConfig != nil {
		url = "https://" + dialAddress(listeners[0])
	}
	// Files from an earlier run would say "ready" too soon.
	removeAddresses := func() { _, _ = os.Remove(o.Dir.Path("address")), os.Remove(o.Dir.Path("grpc-address")) }
	removeAddresses()
	defer removeAddresses()

	exits := make(chan error, 1)
	adapters := &adapters{dir: o.Dir, exits: exits, running: map[string]*adapter{}}
	defer adapters.stop()
	if _, err := adapters.rescan(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	gate, err := startGate(o, listeners, adapters.addresses(), exits)
	if err != nil {
		return err
	}
	defer gate.stop() // before the adapters, which it needs for its last receipts

	select {
	case <-ctx.Done():
		return nil
	case err := <-exits:
		return err
	case <-gate.ready:
	}
	if err := errors.Join(
		install.WriteFile(o.Dir.Path("grpc-address"), []byte(dialAddress(listeners[1])+"\n")),
		install.WriteFile(o.Dir.Path("address"), []byte(url+"\n")),
	); err != nil {
		return err
	}
	o.Ready(url)
	supervise(ctx, o, gate, adapters, exits)
	return nil
}

func supervise(ctx context.Context, o Options, gate *gate, adapters *adapters, exits <-chan error) {
	ticker := time.NewTicker(rescanInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-exits:
			o.Log.WarnContext(ctx, "restarting", "cause", err)
		case <-o.Panics:
			gate.announce(func(a *announcement) { a.Panic = true })
		case <-ticker.C:
			changed, err := adapters.rescan(ctx)
			if err != nil && ctx.Err() == nil {
				o.Log.ErrorContext(ctx, "an adapter's file was not taken up; what ran before goes on", "error", err)
			}
			if changed {
				gate.announce(func(a *announcement) { a.Adapters = adapters.addresses() })
			}
		}
	}
}

// dialAddress turns "all interfaces" into an address that a client can use.
func dialAddress(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}
