package server

import (
	"context"
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/api"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/console"
	"github.com/interlock/interlock/services/gate/internal/mcpserver"
	"github.com/interlock/interlock/services/gate/internal/signin"
	"github.com/interlock/interlock/services/gate/internal/store"
	"github.com/interlock/interlock/services/gate/internal/transport"
)

// drainTime is given at shutdown to calls in flight, and again to actions without a receipt.
const drainTime = 10 * time.Second

func (g *Gate) ports(door *api.Door, httpListener, grpcListener net.Listener) (transport.Ports, error) {
	c := g.handlers.Config
	tlsConfig, err := TLS(c, httpListener, grpcListener)
	if tlsConfig != nil && g.agents.ClientCAs != nil {
		tlsConfig.ClientAuth, tlsConfig.ClientCAs = tls.VerifyClientCertIfGiven, g.agents.ClientCAs
	}
	ports := transport.Ports{
		HTTP: httpListener, GRPC: grpcListener, TLS: tlsConfig,
		Services: []transport.Service{
			{Description: &gatev1.GateService_ServiceDesc, Implementation: g.handlers},
			{Description: &adminv1.AdminService_ServiceDesc, Implementation: g.handlers},
			{Description: &grpc_health_v1.Health_ServiceDesc, Implementation: health{ready: g.ready}},
		},
		Admit:     door.Admit,
		Intercept: door.Intercept,
		// Room for arguments escaped once more in JSON, and for a clear refusal just past the limit.
		MaxRequestBytes: 6*c.Limits.ArgumentBytes + 64<<10,
		Ready:           g.ready,
		Pages:           map[string]http.Handler{"GET /metrics": g.handlers.Metrics.Handler},
		Drain:           drainTime,
	}
	maps.Copy(ports.Pages, signin.Routes(signin.Parts{Config: c, Store: g.handlers.Store, Log: g.handlers.Log, Provider: g.provider, Failed: door.Failed}))
	for path, propose := range map[string]bool{"/mcp": false, "/mcp/propose": true} {
		ports.Pages["GET "+signin.ResourcePath+path] = signin.Resource(c, path)
		ports.Pages[path] = mcpserver.HTTP{Authenticate: door.Authenticate, Metadata: c.PublicURL + signin.ResourcePath + path, MaxRequestBytes: ports.MaxRequestBytes, BehindProxy: c.TLS.EndedByProxy}.
			Handler(mcpserver.New(gatev1.NewGateServiceClient(ports.Local()), propose))
	}
	ports.Pages["/"] = console.New(ports.Local(), c.TraceURL, g.handlers.Log)
	return ports, err
}

// TLS returns nil for plain text, which would expose tokens anywhere but
// on loopback or behind a proxy.
func TLS(c *config.Config, listeners ...net.Listener) (*tls.Config, error) {
	if c.TLS.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLS.Cert, c.TLS.Key)
		if err != nil {
			return nil, c.Source.At("tls").Errorf("%w", err)
		}
		return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
	}
	for _, listener := range listeners {
		if address, ok := listener.Addr().(*net.TCPAddr); !c.TLS.EndedByProxy && (!ok || !address.IP.IsLoopback()) {
			return nil, c.Source.At("tls").Errorf("%s is not a loopback address; set cert_file and key_file, or ended_by_proxy: true", listener.Addr())
		}
	}
	return nil, nil
}

// ready holds through the grace period, in which reads are still answered.
func (g *Gate) ready() error {
	if g.handlers.Store.ControlAge() > g.handlers.Config.Store.Grace {
		return store.ErrUnavailable
	}
	return nil
}

type health struct {
	grpc_health_v1.UnimplementedHealthServer
	ready func() error
}

func (h health) Check(context.Context, *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	status := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if h.ready() == nil {
		status = grpc_health_v1.HealthCheckResponse_SERVING
	}
	return &grpc_health_v1.HealthCheckResponse{Status: status}, nil
}
