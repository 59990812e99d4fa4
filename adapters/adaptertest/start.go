package adaptertest

import (
	"crypto/rand"
	"log/slog"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace/noop"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
)

// The modes in which an adapter can be started.
const (
	FloorUp   = "observation"
	FloorDown = "full"
)

// Served is a running adapter, seen from the gate's side. Its methods fail
// the test on a transport error, and leave a Failure for the test to judge.
type Served struct {
	Client  adapterv1.AdapterServiceClient
	Address string
	Config  *adapterconfig.File
	// Authority issued both sides' certificates; Gate names the client's.
	Authority mtls.Authority
	Gate      mtls.Files

	t testing.TB
}

// Start serves the adapter from its file, over mutual TLS on a loopback port,
// until the test ends.
func Start(t testing.TB, adapter kit.Adapter, file, mode string) *Served {
	t.Helper()
	config, err := adapterconfig.Load(file)
	must(t, err)
	writeFloor, err := floor.Resolve(mode, false)
	must(t, err)
	service, err := kit.Open(adapter, config, writeFloor)
	must(t, err)
	t.Cleanup(func() { must(t, service.Close()) })

	s := &Served{Config: config, Authority: mtls.Authority{Dir: t.TempDir()}, t: t}
	must(t, s.Authority.Create())
	identity := mtls.Adapter(adapter.System)
	_, adapterKeys := s.issue("adapter", identity)
	s.serve(service, adapterKeys)

	var gateKeys *mtls.Keys
	s.Gate, gateKeys = s.issue("gate", mtls.Gate)
	connection, err := grpc.NewClient(s.Address,
		grpc.WithTransportCredentials(credentials.NewTLS(gateKeys.ForGate(identity))),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(adapterconfig.MaxMessageBytes)))
	must(t, err)
	t.Cleanup(func() { must(t, connection.Close()) })
	s.Client = adapterv1.NewAdapterServiceClient(connection)
	return s
}

func (s *Served) issue(name, identity string) (mtls.Files, *mtls.Keys) {
	files, err := s.Authority.Issue(name, identity)
	must(s.t, err)
	keys, err := files.Load()
	must(s.t, err)
	return files, keys
}

func (s *Served) serve(service *kit.Service, keys *mtls.Keys) {
	listener, err := process.Listen(s.t.Context(), "127.0.0.1:0")
	must(s.t, err)
	s.Address = listener.Addr().String()
	log := slog.New(slog.NewTextHandler(s.t.Output(), nil))
	ended := make(chan error, 1)
	go func() { ended <- kit.Serve(s.t.Context(), listener, service, keys, noop.Tracer{}, log) }()
	s.t.Cleanup(func() { must(s.t, <-ended) })
}

// Call returns a call to the file's first component, with every namespace in
// scope and a new action id.
func (s *Served) Call(tool, args string) *adapterv1.Call {
	return &adapterv1.Call{
		Component: s.Config.Components[0].Name,
		Tool:      tool,
		ArgsJson:  args,
		Scope:     []string{"*"},
		ReadScope: []string{"*"},
		ActionId:  rand.Text(),
	}
}

// Read runs a Read tool.
func (s *Served) Read(call *adapterv1.Call) *adapterv1.ReadResponse {
	s.t.Helper()
	response, err := s.Client.Read(s.t.Context(), &adapterv1.ReadRequest{Call: call})
	must(s.t, err)
	return response
}

// Preview works out a change. As from the gate, that has no action id yet.
func (s *Served) Preview(call *adapterv1.Call) *adapterv1.PreviewResponse {
	s.t.Helper()
	call = proto.CloneOf(call)
	call.ActionId = ""
	response, err := s.Client.Preview(s.t.Context(), &adapterv1.PreviewRequest{Call: call})
	must(s.t, err)
	return response
}

// Apply makes a change, with time to spare.
func (s *Served) Apply(call *adapterv1.Call, digest string) *adapterv1.ApplyResponse {
	s.t.Helper()
	return s.ApplyBy(call, digest, time.Now().Add(time.Minute))
}

// ApplyBy makes a change with the given deadline.
func (s *Served) ApplyBy(call *adapterv1.Call, digest string, deadline time.Time) *adapterv1.ApplyResponse {
	s.t.Helper()
	response, err := s.Client.Apply(s.t.Context(), &adapterv1.ApplyRequest{Call: call, StateDigest: digest, Deadline: timestamppb.New(deadline)})
	must(s.t, err)
	return response
}

// Observe reads the state once, given the preview's state before and Apply's result.
// As from the gate, that has no scope.
func (s *Served) Observe(call *adapterv1.Call, before, result string) *adapterv1.ObserveResponse {
	s.t.Helper()
	call = proto.CloneOf(call)
	call.Scope, call.ReadScope = nil, nil
	response, err := s.Client.Observe(s.t.Context(), &adapterv1.ObserveRequest{Call: call, BeforeJson: before, ResultJson: result})
	must(s.t, err)
	return response
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
