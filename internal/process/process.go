// Package process is what the gate and the adapters share as running
// programs: how they listen, log and end, alone or under `interlock up`.
package process

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

// window is fixed, or gRPC would ping after nearly every message to size it.
const window = 1 << 20

// GRPCServerOptions are the settings that every gRPC server here has.
func GRPCServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		// Kept goroutines spare each call the growing of a new stack.
		grpc.NumStreamWorkers(64),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		// By default a client that pings during a long wait is cut off.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
}

// GRPCDialOptions are the settings for a connection that carries many calls.
func GRPCDialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window)}
}

// Start prepares a server process. Its context ends on SIGINT or SIGTERM.
func Start(ctx context.Context) (context.Context, context.CancelFunc) {
	if os.Getenv("GOGC") == "" {
		keepHeadroom()
	}
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// Listen opens host:port, or takes over the inherited socket that "fd:N" names.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	number, inherited := strings.CutPrefix(address, "fd:")
	if !inherited {
		return new(net.ListenConfig).Listen(ctx, "tcp", address)
	}
	descriptor, err := strconv.ParseUint(number, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("listen on %q: not a file descriptor", address)
	}
	file := os.NewFile(uintptr(descriptor), address)
	defer file.Close() //nolint:errcheck // the listener holds its own copy
	return net.FileListener(file)
}
