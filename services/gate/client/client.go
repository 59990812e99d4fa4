// Package client is the Go SDK for an Interlock gate.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// maxResponseBytes holds an action with the largest arguments and diff.
const maxResponseBytes = 64 << 20

// Options say how to reach a gate.
type Options struct {
	// Address is the URL of the HTTP port, or the host:port of the gRPC port.
	// Without a scheme, TLS is used unless the host is loopback and Roots is nil.
	// Several, with commas between, are replicas: the first that answers is used.
	Address string
	// Token may have white space around it, as in a file.
	Token string
	// Certificate signs an agent in if there is no Token.
	Certificate *tls.Certificate
	// Roots verify the gate's certificate. Nil means the system's.
	Roots *x509.CertPool
	// RetryFor is how long a call is sent again while the gate is away or busy. Zero means 30 seconds.
	RetryFor time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	// Gate and Admin are the bare API, which adds no key and never retries.
	Gate     gatev1.GateServiceClient
	Admin    adminv1.AdminServiceClient
	conn     *grpc.ClientConn
	retryFor time.Duration
}

// New returns a client. It connects at its first call.
func New(options Options) (*Client, error) {
	var replicas []resolver.Address
	var allPlain bool
	for address := range strings.SplitSeq(options.Address, ",") {
		target, plain, err := options.target(address)
		if err != nil {
			return nil, err
		}
		if replicas != nil && plain != allPlain {
			return nil, fmt.Errorf("of the gate's addresses %q, some use TLS and some don't", options.Address)
		}
		replicas, allPlain = append(replicas, resolver.Address{Addr: target, ServerName: target}), plain
	}
	secured, bearer := &tls.Config{RootCAs: options.Roots, MinVersion: tls.VersionTLS12}, "Bearer "+strings.TrimSpace(options.Token)
	if options.Certificate != nil {
		if secured.Certificates = []tls.Certificate{*options.Certificate}; strings.TrimSpace(options.Token) == "" {
			bearer = ""
		}
	}
	transport := credentials.NewTLS(secured)
	if allPlain {
		transport = insecure.NewCredentials()
	}
	fixed, reconnect := manual.NewBuilderWithScheme("interlock"), backoff.DefaultConfig
	fixed.InitialState(resolver.State{Addresses: replicas})
	reconnect.BaseDelay, reconnect.MaxDelay = retryPause, longestPause
	conn, err := grpc.NewClient("interlock:///"+replicas[0].Addr,
		grpc.WithResolvers(fixed),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 10 * time.Second}),
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(headers(bearer)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)))
	if err != nil {
		return nil, err
	}
	return &Client{gatev1.NewGateServiceClient(conn), adminv1.NewAdminServiceClient(conn), conn, cmp.Or(options.RetryFor, 30*time.Second)}, nil
}

func (o Options) target(address string) (hostPort string, plain bool, err error) {
	address = strings.TrimSpace(address)
	if host, _, err := net.SplitHostPort(address); err == nil && !strings.Contains(address, "/") {
		ip, _ := netip.ParseAddr(host)
		return address, o.Roots == nil && (host == "localhost" || ip.IsLoopback()), nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Trim(parsed.Path, "/") != "" {
		return "", false, fmt.Errorf("the gate's address %q must be http://HOST:PORT, https://HOST:PORT or HOST:PORT", address)
	}
	port := parsed.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[parsed.Scheme]
	}
	return net.JoinHostPort(parsed.Hostname(), port), parsed.Scheme == "http", nil
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

// headers is the token. With it goes the OpenTelemetry trace of the call's context.
type headers string

func (h headers) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	all := propagation.MapCarrier{}
	if h != "" {
		all["authorization"] = string(h)
	}
	propagation.TraceContext{}.Inject(ctx, all)
	return all, nil
}

func (headers) RequireTransportSecurity() bool { return false }
