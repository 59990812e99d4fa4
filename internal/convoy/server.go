package convoy

import (
	"context"
	"runtime"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/process"
)

// Register serves a service, both directly and in convoys. intercept must be
// the server's own, so that a call meets the same code either way.
func Register(to *grpc.Server, service *grpc.ServiceDesc, implementation any, intercept grpc.UnaryServerInterceptor, workers *process.Workers) {
	s := &server{map[string]grpc.MethodHandler{}, implementation, intercept, workers}
	for _, method := range service.Methods {
		s.handlers["/"+service.ServiceName+"/"+method.MethodName] = method.Handler
	}
	to.RegisterService(service, implementation)
	adapterv1.RegisterConvoyServiceServer(to, s)
}

type server struct {
	handlers       map[string]grpc.MethodHandler
	implementation any
	intercept      grpc.UnaryServerInterceptor
	workers        *process.Workers
}

// Carry returns only once every call has, so a graceful stop waits for them.
func (s *server) Carry(stream grpc.BidiStreamingServer[adapterv1.CarryRequest, adapterv1.CarryResponse]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	calls := first.GetCalls()
	ended, cancels := make(chan *adapterv1.CarriedReply, len(calls)), make([]context.CancelFunc, len(calls))
	for i, call := range calls {
		var ctx context.Context
		ctx, cancels[i] = context.WithTimeout(stream.Context(), time.Duration(call.GetTimeoutNanos())) //nolint:gosec // cancelled when the call ends
		s.workers.Go(func() {
			defer cancels[i]()
			body, err := s.handle(ctx, call)
			outcome := status.Convert(err)
			ended <- &adapterv1.CarriedReply{Position: uint32(i), Response: body, Code: uint32(outcome.Code()), Message: outcome.Message()} //nolint:gosec // a message holds fewer
		})
	}
	s.workers.Go(func() {
		for next, err := stream.Recv(); err == nil; next, err = stream.Recv() {
			for _, position := range next.GetCancel() {
				if int(position) < len(cancels) {
					cancels[position]()
				}
			}
		}
	})
	for left := len(calls); left > 0; {
		response := &adapterv1.CarryResponse{}
		for bytes := 0; len(response.Replies) == 0 || len(ended) > 0 && bytes < mostRequestBytes; left-- {
			reply := <-ended
			if response.Replies, bytes = append(response.Replies, reply), bytes+len(reply.GetResponse()); len(ended) == 0 && left > 1 {
				runtime.Gosched() // lets the calls that are about to end share the message
			}
		}
		_ = stream.Send(response) // a failure ends the stream, and so cancels the calls
	}
	return nil
}

func (s *server) handle(ctx context.Context, call *adapterv1.CarriedCall) ([]byte, error) {
	handler := s.handlers[call.GetMethod()]
	if handler == nil || len(call.GetMetadata())%2 != 0 {
		return nil, status.Error(codes.Unimplemented, "no such method, or malformed metadata")
	}
	if len(call.GetMetadata()) > 0 {
		ctx = metadata.NewIncomingContext(ctx, metadata.Pairs(call.GetMetadata()...))
	}
	response, err := handler(s.implementation, ctx, func(into any) error { return proto.Unmarshal(call.GetRequest(), into.(proto.Message)) }, s.intercept)
	if err != nil {
		return nil, err
	}
	// One that the client would refuse must not take the rest of the convoy with it.
	if proto.Size(response.(proto.Message)) > adapterconfig.MaxMessageBytes-2*mostRequestBytes {
		return nil, status.Error(codes.ResourceExhausted, "the response is too large")
	}
	body, err := proto.MarshalOptions{UseCachedSize: true}.Marshal(response.(proto.Message))
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return body, nil
}
