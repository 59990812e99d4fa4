package accessor

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/convoy"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// link is the connection to the instances of one adapter.
type link struct {
	conn   *grpc.ClientConn
	client adapterv1.AdapterServiceClient
	// described is what the adapter said of itself since it last connected.
	described atomic.Pointer[adapterv1.DescribeResponse]
}

// links shares one link among the components of an adapter.
type links struct {
	keys *mtls.Keys
	log  *slog.Logger
	// linger is how long a link that is no longer needed stays open for calls in flight.
	linger  time.Duration
	workers *process.Workers
	closed  chan struct{}

	mu    sync.RWMutex
	open  map[string]*link
	local map[string]string // adapter identity → address
}

// UseLocal prefers, for each adapter identity, the instance on this machine.
func (a *Accessor) UseLocal(addresses map[string]string) {
	a.links.mu.Lock()
	defer a.links.mu.Unlock()
	a.links.local = addresses
}

// Close closes every connection.
func (a *Accessor) Close() error {
	a.links.mu.Lock()
	defer a.links.mu.Unlock()
	close(a.links.closed)
	var errs []error
	for _, l := range a.links.open {
		errs = append(errs, l.conn.Close())
	}
	return errors.Join(errs...)
}

// route needs mu.
func (ls *links) route(component *adminv1.Component) (key string, addresses []string) {
	addresses = component.GetAddresses()
	if local := ls.local[component.GetAdapterIdentity()]; local != "" {
		addresses = []string{local}
	}
	return component.GetAdapterIdentity() + " " + strings.Join(addresses, " "), addresses
}

func (ls *links) to(state *control.State, component *adminv1.Component) (*link, error) {
	if component == nil {
		return nil, errors.New("the component is no longer registered")
	}
	ls.mu.RLock()
	key, addresses := ls.route(component)
	l := ls.open[key]
	ls.mu.RUnlock()
	if l != nil {
		return l, nil
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l = ls.open[key]; l != nil {
		return l, nil
	}
	ls.prune(state)
	l, err := ls.dial(component.GetAdapterIdentity(), addresses)
	if err == nil {
		ls.open[key] = l
		go l.forgetOnReconnect()
	}
	return l, err
}

func (ls *links) prune(state *control.State) {
	needed := map[string]bool{}
	for _, component := range state.Components {
		key, _ := ls.route(component)
		needed[key] = true
	}
	for key, l := range ls.open {
		if !needed[key] {
			delete(ls.open, key)
			time.AfterFunc(ls.linger, func() { _ = l.conn.Close() })
		}
	}
}

func (ls *links) dial(identity string, addresses []string) (*link, error) {
	var state resolver.State
	for _, address := range addresses {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: address}}})
	}
	instances := manual.NewBuilderWithScheme("instances")
	instances.InitialState(state)
	conn, err := grpc.NewClient("instances:///adapter", append(process.GRPCDialOptions(),
		grpc.WithResolvers(instances),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
		grpc.WithTransportCredentials(credentials.NewTLS(ls.keys.ForGate(identity))),
		grpc.WithDisableRetry(),
		grpc.WithNoProxy(),
		// An instance that hangs, or whose machine is gone, would otherwise keep its share of calls.
		// gRPC allows no shorter time.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second, PermitWithoutStream: true}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(adapterconfig.MaxMessageBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
	)...)
	if err != nil {
		return nil, err
	}
	return &link{conn: conn, client: adapterv1.NewAdapterServiceClient(convoy.NewClient(conn, ls.workers))}, nil
}

// forgetOnReconnect has the tables compared again, since the adapter may have been upgraded.
func (l *link) forgetOnReconnect() {
	for state := l.conn.GetState(); state != connectivity.Shutdown; state = l.conn.GetState() {
		l.conn.WaitForStateChange(context.Background(), state)
		l.described.Store(nil)
	}
}
