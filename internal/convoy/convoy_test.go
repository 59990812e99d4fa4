package convoy_test

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/convoy"
	"github.com/interlock/interlock/internal/process"
)

// service does what a call's tool says.
type service struct {
	adapterv1.AdapterServiceServer
	client                    adapterv1.AdapterServiceClient
	server                    *grpc.Server
	convoys, guarded, hanging atomic.Int64
}

func (s *service) Read(ctx context.Context, in *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
	switch tool := in.GetCall().GetTool(); tool {
	case "hang":
		s.hanging.Add(1)
		defer s.hanging.Add(-1)
		<-ctx.Done()
		return nil, status.FromContextError(ctx.Err()).Err()
	case "fail":
		return nil, status.Error(codes.NotFound, "no")
	case "huge":
		return &adapterv1.ReadResponse{ResultJson: strings.Repeat("x", adapterconfig.MaxMessageBytes)}, nil
	case "not text":
		return &adapterv1.ReadResponse{ResultJson: "\xff"}, nil
	default:
		deadline, _ := ctx.Deadline()
		return &adapterv1.ReadResponse{ResultJson: fmt.Sprint(tool, metadata.ValueFromIncomingContext(ctx, "tag"), time.Until(deadline).Round(time.Hour))}, nil
	}
}

// start leaves one CPU, so that calls which start together do travel together.
func start(t *testing.T) *service {
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
	s, workers := &service{}, process.NewWorkers(t.Context().Done())
	guard := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		s.guarded.Add(1)
		return handle(ctx, request)
	}
	s.server = grpc.NewServer(grpc.UnaryInterceptor(guard), grpc.StreamInterceptor(func(with any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		s.convoys.Add(1)
		return handle(with, stream)
	}))
	convoy.Register(s.server, &adapterv1.AdapterService_ServiceDesc, s, guard, workers)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go s.server.Serve(listener) //nolint:errcheck // the calls would fail
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(adapterconfig.MaxMessageBytes)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(); s.server.Stop() })
	s.client = adapterv1.NewAdapterServiceClient(convoy.NewClient(conn, workers))
	return s
}

func (s *service) call(ctx context.Context, tool string, timeout time.Duration) (string, codes.Code) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := s.client.Read(ctx, &adapterv1.ReadRequest{Call: &adapterv1.Call{Tool: tool}})
	return reply.GetResultJson(), status.Code(err)
}

func (s *service) awaitHanging(t *testing.T, count int64) {
	t.Helper()
	for end := time.Now().Add(20 * time.Second); s.hanging.Load() != count; time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("%d calls hang, want %d", s.hanging.Load(), count)
		}
	}
	if s.convoys.Load() == 0 {
		t.Error("no call travelled in a convoy")
	}
}

func TestEachCallKeepsItsOwnAnswerDeadlineAndMetadata(t *testing.T) {
	s := start(t)
	failures := map[int]struct {
		tool string
		code codes.Code
	}{10: {"fail", codes.NotFound}, 11: {"huge", codes.ResourceExhausted}, 12: {"hang", codes.DeadlineExceeded}, 13: {"not text", codes.Internal}}
	var calling sync.WaitGroup
	for i := range 200 {
		calling.Go(func() {
			if failure, fails := failures[i]; fails {
				timeout := map[bool]time.Duration{true: time.Second, false: time.Hour}[failure.tool == "hang"]
				if _, code := s.call(t.Context(), failure.tool, timeout); code != failure.code {
					t.Errorf("%s got %s", failure.tool, code)
				}
				return
			}
			tag, timeout := fmt.Sprint("call-", i), time.Duration(i+1)*time.Hour
			if got, code := s.call(metadata.AppendToOutgoingContext(t.Context(), "tag", tag), tag, timeout); got != fmt.Sprint(tag, []string{tag}, timeout) {
				t.Errorf("%s got %q, %s", tag, got, code)
			}
		})
	}
	calling.Wait()
	if s.awaitHanging(t, 0); s.guarded.Load() != 200 {
		t.Errorf("the interceptor saw %d calls", s.guarded.Load())
	}
}

func TestCancellingOneCallEndsThatOneAndLosingTheServerEndsAll(t *testing.T) {
	s, ended := start(t), make(chan codes.Code)
	cancels := make([]context.CancelFunc, 20)
	for i := range cancels {
		var ctx context.Context
		ctx, cancels[i] = context.WithCancel(t.Context())
		go func() { _, code := s.call(ctx, "hang", time.Hour); ended <- code }()
	}
	for i, cancel := range cancels[:10] {
		s.awaitHanging(t, int64(20-i))
		if cancel(); <-ended != codes.Canceled {
			t.Fatal("the call was not cancelled")
		}
	}
	s.awaitHanging(t, 10)
	s.server.Stop()
	for range 10 {
		if code := <-ended; code == codes.OK {
			t.Error("a call succeeded")
		}
	}
}
