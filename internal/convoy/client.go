// Package convoy lets gRPC calls that are ready at the same moment travel in one RPC.
//
// Each keeps its own deadline, cancellation, metadata and status, and none waits
// for another's answer. No call waits for company either: one that is alone
// goes as an ordinary RPC. Balancing and flow control stay gRPC's.
package convoy

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/process"
)

// A large request would hold up the others, and has little to gain.
const mostCalls, mostRequestBytes = 64, 16 << 10

// Client is a connection whose unary calls may share an RPC.
type Client struct {
	grpc.ClientConnInterface
	workers  *process.Workers
	inFlight atomic.Int64

	mu      sync.Mutex
	forming *convoy
}

// NewClient wraps a connection to a server that has had [Register].
func NewClient(conn grpc.ClientConnInterface, workers *process.Workers) *Client {
	return &Client{ClientConnInterface: conn, workers: workers}
}

type convoy struct {
	calls   []*adapterv1.CarriedCall
	callers []caller
}

type caller struct {
	ctx context.Context
	// reply has room for one, so nobody waits for a caller that has left.
	reply chan *adapterv1.CarriedReply
}

// Invoke implements [grpc.ClientConnInterface].
func (c *Client) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	defer c.inFlight.Add(-1)
	deadline, bounded := ctx.Deadline()
	if c.inFlight.Add(1) == 1 || !bounded || ctx.Err() != nil || proto.Size(request.(proto.Message)) > mostRequestBytes {
		return c.ClientConnInterface.Invoke(ctx, method, request, response, options...)
	}
	body, err := proto.MarshalOptions{UseCachedSize: true}.Marshal(request.(proto.Message))
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	call := &adapterv1.CarriedCall{Method: method, Request: body, TimeoutNanos: int64(time.Until(deadline))}
	headers, _ := metadata.FromOutgoingContext(ctx)
	for key, values := range headers {
		for _, value := range values {
			call.Metadata = append(call.Metadata, key, value)
		}
	}
	reply := make(chan *adapterv1.CarriedReply, 1)
	if v, first := c.join(call, caller{ctx, reply}); first {
		runtime.Gosched() // lets the goroutines that are ready to run add their calls
		if c.close(v); len(v.calls) == 1 {
			return c.ClientConnInterface.Invoke(ctx, method, request, response, options...)
		}
		c.workers.Go(func() { c.carry(v) })
	}
	select {
	case answer := <-reply:
		if answer.GetCode() != 0 {
			return status.Error(codes.Code(answer.GetCode()), answer.GetMessage())
		}
		return proto.Unmarshal(answer.GetResponse(), response.(proto.Message))
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

func (c *Client) join(call *adapterv1.CarriedCall, from caller) (_ *convoy, first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first = c.forming == nil || len(c.forming.calls) == mostCalls; first {
		c.forming = &convoy{}
	}
	c.forming.calls, c.forming.callers = append(c.forming.calls, call), append(c.forming.callers, from)
	return c.forming, first
}

func (c *Client) close(v *convoy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.forming == v {
		c.forming = nil
	}
}

// carry makes the RPC, which lasts until each call is answered or its caller has left.
func (c *Client) carry(v *convoy) {
	ctx, end := context.WithCancel(context.Background())
	defer end()
	var (
		wanted  atomic.Int64
		sending sync.Mutex
		stream  grpc.BidiStreamingClient[adapterv1.CarryRequest, adapterv1.CarryResponse]
	)
	wanted.Store(int64(len(v.calls)))
	sending.Lock()
	// Each returns true once, unless its caller has left.
	claims := make([]func() bool, len(v.calls))
	for i, from := range v.callers {
		claims[i] = context.AfterFunc(from.ctx, func() {
			if wanted.Add(-1) == 0 {
				end()
			}
			sending.Lock()
			defer sending.Unlock()
			if stream != nil {
				_ = stream.Send(&adapterv1.CarryRequest{Cancel: []uint32{uint32(i)}}) //nolint:gosec // below mostCalls; Recv has the error
			}
		})
	}
	stream, err := adapterv1.NewConvoyServiceClient(c.ClientConnInterface).Carry(ctx)
	if err == nil {
		_ = stream.Send(&adapterv1.CarryRequest{Calls: v.calls}) // Recv has the error
	}
	sending.Unlock()
	for answered := 0; err == nil; {
		var response *adapterv1.CarryResponse
		response, err = stream.Recv()
		for _, reply := range response.GetReplies() {
			if i := int(reply.GetPosition()); i < len(claims) && claims[i]() {
				v.callers[i].reply <- reply
				if answered++; wanted.Add(-1) == 0 && answered < len(claims) {
					end() // or else the server ends it, which costs less
				}
			}
		}
	}
	failure := status.Convert(err)
	for i, claim := range claims {
		if claim() {
			v.callers[i].reply <- &adapterv1.CarriedReply{Code: uint32(failure.Code()), Message: failure.Message()}
		}
	}
}
