// Package transport serves one set of handlers on two ports: native gRPC on
// one, and Connect's JSON, gRPC-Web and gRPC on the other. It holds no logic.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/tap"

	"github.com/interlock/interlock/internal/process"
)

// Service is a generated service description with its implementation. Its methods are unary.
type Service struct {
	Description    *grpc.ServiceDesc
	Implementation any
}

// Ports is what to serve, and where.
type Ports struct {
	HTTP, GRPC net.Listener
	// TLS is nil for plain text.
	TLS      *tls.Config
	Services []Service
	// Admit is asked before a request is read, and Intercept after.
	Admit           func(ctx context.Context, method string) (context.Context, error)
	Intercept       grpc.UnaryServerInterceptor
	MaxRequestBytes int
	// Ready returns why the replica should get no traffic, or nil.
	Ready func() error
	// Pages is what else the HTTP port serves, by pattern.
	Pages map[string]http.Handler
	// Drain is how long calls in flight get to finish at shutdown.
	Drain time.Duration
}

// Serve runs until ctx ends or a port fails.
func (p Ports) Serve(ctx context.Context) error {
	httpServer, err := p.httpServer()
	if err != nil {
		return err
	}
	grpcServer := p.grpcServer()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return except(grpc.ErrServerStopped, grpcServer.Serve(p.GRPC)) })
	group.Go(func() error {
		if p.TLS != nil {
			return except(http.ErrServerClosed, httpServer.ServeTLS(p.HTTP, "", ""))
		}
		return except(http.ErrServerClosed, httpServer.Serve(p.HTTP))
	})

	<-ctx.Done()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.Drain)
	defer cancel()
	context.AfterFunc(draining, func() {
		_ = httpServer.Close()
		grpcServer.Stop()
	})
	group.Go(func() error { return except(context.DeadlineExceeded, httpServer.Shutdown(draining)) })
	grpcServer.GracefulStop()
	return group.Wait()
}

func except(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

func (p Ports) grpcServer() *grpc.Server {
	options := append(process.GRPCServerOptions(), grpc.UnaryInterceptor(p.Intercept), grpc.MaxRecvMsgSize(p.MaxRequestBytes),
		grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
			return p.Admit(ctx, call.FullMethodName)
		}))
	if p.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(p.TLS)))
	}
	server := grpc.NewServer(options...)
	for _, service := range p.Services {
		server.RegisterService(service.Description, service.Implementation)
	}
	reflection.Register(server)
	return server
}
