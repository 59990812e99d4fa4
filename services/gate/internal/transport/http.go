package transport

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

func (p Ports) httpServer() (*http.Server, error) {
	server := connect.NewServer()
	for _, service := range p.Services {
		for _, method := range service.Description.Methods {
			name := service.Description.ServiceName
			schema, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name + "." + method.MethodName))
			if err != nil {
				return nil, err
			}
			spec := connect.Spec{StreamType: connect.StreamTypeUnary, Procedure: "/" + name + "/" + method.MethodName, Schema: schema}
			server.Register(connect.Method{Spec: spec, Handler: p.bridge(service, method)})
		}
	}
	grpcreflect.Register(server)

	// By default a misspelt "dry_run" would be dropped, and the change would run.
	strictJSON := connectproto.NewJSONCodec()
	strictJSON.UnmarshalOptions.DiscardUnknown = false
	mux := http.NewServeMux()
	connecthttp.Mount(mux, server,
		connecthttp.WithCodecs(connectproto.NewBinaryCodec(), strictJSON),
		connecthttp.WithReadMaxBytes(p.MaxRequestBytes),
		connecthttp.WithCompressMinBytes(1<<20))
	for pattern, handler := range p.Pages {
		mux.Handle(pattern, handler)
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := p.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})

	protocols := &http.Protocols{}
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{Handler: withCertificate(mux), Protocols: protocols, TLSConfig: p.TLS.Clone(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}, nil
}

// bridge runs gRPC's generated handler, and so the same interceptor, for a Connect call.
func (p Ports) bridge(service Service, method grpc.MethodDesc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		call, _ := connect.CallInfoForServerContext(ctx)
		response, err := p.call(Incoming(ctx, call.RequestHeader(), call.PeerAddr), service, method, spec.Procedure, stream.Receive)
		if err == nil {
			return stream.Send(response)
		}
		if s, ok := status.FromError(err); ok {
			return connect.NewError(connect.Code(s.Code()), s.Message()) // the two number their codes alike
		}
		return err
	}
}

func (p Ports) call(ctx context.Context, service Service, method grpc.MethodDesc, name string, receive func(any) error) (any, error) {
	ctx, err := p.Admit(ctx, name)
	if err != nil {
		return nil, err
	}
	return method.Handler(service.Implementation, ctx, receive, p.Intercept)
}

type certificateKey struct{}

// withCertificate keeps a verified client certificate for [Incoming].
func withCertificate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil && len(r.TLS.VerifiedChains) > 0 {
			r = r.WithContext(context.WithValue(r.Context(), certificateKey{}, credentials.TLSInfo{State: *r.TLS}))
		}
		next.ServeHTTP(w, r)
	})
}

// Incoming puts what the door needs of an HTTP request where gRPC would.
func Incoming(ctx context.Context, header interface{ Values(string) []string }, from string) context.Context {
	headers := metadata.MD{}
	for _, name := range [...]string{"authorization", "traceparent", "tracestate"} {
		headers[name] = header.Values(name)
	}
	if address, err := netip.ParseAddrPort(from); err == nil {
		secured, _ := ctx.Value(certificateKey{}).(credentials.AuthInfo)
		ctx = peer.NewContext(ctx, &peer.Peer{Addr: net.TCPAddrFromAddrPort(address), AuthInfo: secured})
	}
	return metadata.NewIncomingContext(ctx, headers)
}
