package kit

import (
	"context"
	"log/slog"
	"net"
	"runtime/debug"
	"strings"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/convoy"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/telemetry"
)

// Serve answers the gate, and nobody else, until ctx ends. Calls in flight
// then get to finish.
func Serve(ctx context.Context, listener net.Listener, service adapterv1.AdapterServiceServer, keys *mtls.Keys, tracer trace.Tracer, log *slog.Logger) error {
	interceptor := intercept(tracer, log)
	server := grpc.NewServer(append(process.GRPCServerOptions(),
		grpc.Creds(credentials.NewTLS(keys.ForAdapter())),
		grpc.MaxRecvMsgSize(adapterconfig.MaxMessageBytes),
		grpc.UnaryInterceptor(interceptor),
	)...)
	convoy.Register(server, &adapterv1.AdapterService_ServiceDesc, service, interceptor, process.NewWorkers(ctx.Done()))
	defer context.AfterFunc(ctx, server.GracefulStop)()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// intercept continues the gate's trace, and keeps a tool's panic from ending the process.
func intercept(tracer trace.Tracer, log *slog.Logger) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
		if ctx = telemetry.Extract(ctx); trace.SpanContextFromContext(ctx).IsValid() {
			var span trace.Span
			method := strings.TrimPrefix(info.FullMethod, "/")
			ctx, span = tracer.Start(ctx, method, trace.WithSpanKind(trace.SpanKindServer))
			telemetry.DescribeRPC(span, "grpc", method)
			defer func() {
				if reply, ok := response.(interface{ GetFailure() *adapterv1.Failure }); ok && reply.GetFailure() != nil {
					telemetry.Fail(span, strings.TrimPrefix(reply.GetFailure().GetKind().String(), "FAILURE_KIND_"))
				}
				span.End()
			}()
		}
		defer func() {
			if recover() != nil {
				// The panic's value is left out: it may hold data or a secret.
				log.ErrorContext(ctx, "a tool panicked", "method", info.FullMethod, "stack", string(debug.Stack()))
				response, err = nil, status.Error(codes.Internal, "the adapter went wrong; its log has the cause")
			}
		}()
		return handle(ctx, request)
	}
}
