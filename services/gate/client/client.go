// Package client is the Go SDK for an Interlock gate.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// maxResponseBytes holds an action with the largest arguments and diff.
const maxResponseBytes = 64 << 20

// Options say how to reach a gate.
type Options struct {
	// Address is the URL of the HTTP port, or the host:port of the gRPC port.
	// Without a scheme, TLS is used unless the host is loopback and Roots is nil.
	Address string
	// Token may have white space around it, as in a file.
	Token string
	// Roots verify the gate's certificate. Nil means the system's.
	Roots *x509.CertPool
}

// Client is safe for concurrent use.
type Client struct {
	Gate  gatev1.GateServiceClient
	Admin adminv1.AdminServiceClient
	conn  *grpc.ClientConn
}

// New returns a client. It connects at its first call.
func New(options Options) (*Client, error) {
	target, plain, err := options.target()
	if err != nil {
		return nil, err
	}
	transport := credentials.NewTLS(&tls.Config{RootCAs: options.Roots, MinVersion: tls.VersionTLS12})
	if plain {
		transport = insecure.NewCredentials()
	}
	conn, err := grpc.NewClient("passthrough:///"+target,
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + strings.TrimSpace(options.Token)}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)))
	if err != nil {
		return nil, err
	}
	return &Client{gatev1.NewGateServiceClient(conn), adminv1.NewAdminServiceClient(conn), conn}, nil
}

func (o Options) target() (hostPort string, plain bool, err error) {
	address := strings.TrimSpace(o.Address)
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

// Propose sends a proposal, with a new idempotency key if it has none. A
// refusal is a response; an error means that no answer arrived.
func (c *Client) Propose(ctx context.Context, request *gatev1.ProposeRequest) (*gatev1.ProposeResponse, error) {
	if request.GetIdempotencyKey() == "" {
		request = proto.CloneOf(request)
		request.IdempotencyKey = rand.Text()
	}
	return c.Gate.Propose(ctx, request)
}

// Undo proposes to take an action back, with a new idempotency key if the request has none.
func (c *Client) Undo(ctx context.Context, request *gatev1.UndoRequest) (*gatev1.ProposeResponse, error) {
	request = proto.CloneOf(request)
	request.IdempotencyKey = cmp.Or(request.GetIdempotencyKey(), rand.Text())
	return c.Gate.Undo(ctx, request)
}

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
