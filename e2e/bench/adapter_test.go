package bench

import (
	"context"
	"hash/crc32"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/telemetry"
)

// idleAdapter has no system behind it. It answers in the Git adapter's shapes,
// with a checksum of the arguments, so that no answer fits another call.
type idleAdapter struct {
	components int
	delay      time.Duration
}

func serveAdapter(ctx context.Context, listener net.Listener, s setup) error {
	keys, err := s.keys("adapter-demo").Load()
	if err != nil {
		return err
	}
	tracer, flush, err := telemetry.Start(ctx, "idle-adapter")
	if err != nil {
		return err
	}
	defer flush()
	return kit.Serve(ctx, listener, idleAdapter{200 * s.Scale, s.Delay}, keys, tracer, process.Logger("adapter"))
}

func checksum(args string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(args))), 16)
}

func resultFor(args string) string { return `{"checksum":"` + checksum(args) + `"}` }

func stateWith(blob string) string {
	return `{"branch_exists":true,"files":[{"path":"services/api/app.yaml","blob":"` + blob + `","mode":"100644"}],"changed":[]}`
}

func (a idleAdapter) Describe(context.Context, *adapterv1.DescribeRequest) (*adapterv1.DescribeResponse, error) {
	out := &adapterv1.DescribeResponse{System: "git", Tools: map[string]toolsv1.Effect{}}
	for _, row := range table.Rows() {
		out.Tools[row.Name] = row.Effect.Proto()
	}
	for i := range a.components {
		out.Components = append(out.Components, &adapterv1.Component{Name: componentName(i)})
	}
	return out, nil
}

func (idleAdapter) Resolve(_ context.Context, in *adapterv1.ResolveRequest) (*adapterv1.ResolveResponse, error) {
	return &adapterv1.ResolveResponse{ArgsJson: in.GetCall().GetArgsJson()}, nil
}

func (a idleAdapter) Read(_ context.Context, in *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
	time.Sleep(a.delay)
	return &adapterv1.ReadResponse{ResultJson: resultFor(in.GetCall().GetArgsJson())}, nil
}

func (idleAdapter) Preview(_ context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
	args := in.GetCall().GetArgsJson()
	branch, _, _ := strings.Cut(strings.TrimPrefix(args, `{"branch":"`), `"`)
	_, path, _ := strings.Cut(args, `"path":"`)
	path, _, _ = strings.Cut(path, `"`)
	return &adapterv1.PreviewResponse{Preview: &adapterv1.Preview{
		Summary:     "Change 1 file",
		Targets:     []*adapterv1.Target{{Namespace: branch, Kind: "file", Name: path, ReadArgsJson: `{"path":"` + path + `","ref":"` + branch + `"}`}},
		StateDigest: "0", BeforeJson: stateWith("0"), AfterJson: stateWith(checksum(args)),
		FactsJson: `{"new_branch":false,"protected_branch":false,"protected_paths":[],"files_added":0,"files_modified":1,"files_deleted":0,"lines_added":1,"lines_removed":1}`,
	}}, nil
}

func (idleAdapter) Apply(_ context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
	return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_APPLIED, ResultJson: resultFor(in.GetCall().GetArgsJson())}, nil
}

func (idleAdapter) Observe(_ context.Context, in *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error) {
	return &adapterv1.ObserveResponse{StateJson: stateWith(checksum(in.GetCall().GetArgsJson()))}, nil
}
