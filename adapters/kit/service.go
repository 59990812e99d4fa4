package kit

import (
	"context"
	"errors"
	"fmt"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/internal/version"
)

// Describe lists the adapter's tools and components. Leases are first fetched
// here or by a call, so a trial run, which no gate reaches, takes none.
func (s *Service) Describe(context.Context, *adapterv1.DescribeRequest) (*adapterv1.DescribeResponse, error) {
	out := &adapterv1.DescribeResponse{System: s.config.Adapter, Version: version.String(), FloorUp: s.floor.Up(), Tools: map[string]toolsv1.Effect{}}
	for _, row := range table.Rows() {
		if row.System == s.config.Adapter {
			out.Tools[row.Name] = row.Effect.Proto()
		}
	}
	for _, c := range s.config.Components {
		credentials := s.components[c.Name].credentials
		credentials.Start()
		out.Components = append(out.Components, &adapterv1.Component{Name: c.Name, CredentialReferences: c.Credentials.References(), Leases: credentials.Leases()})
	}
	return out, nil
}

// Resolve spells out a call's arguments.
func (s *Service) Resolve(ctx context.Context, in *adapterv1.ResolveRequest) (*adapterv1.ResolveResponse, error) {
	row, _ := table.Lookup(in.GetCall().GetTool())
	r, err := s.prepare(ctx, in.GetCall(), row.Effect)
	defer r.release()
	out := &adapterv1.ResolveResponse{}
	if err == nil && row.Resolved {
		out.Namespaces, err = r.component.Resolve(ctx, r.Call, r.args)
	}
	if err != nil {
		return &adapterv1.ResolveResponse{Failure: r.failure(err)}, nil
	}
	out.ArgsJson = tool.Canonical(r.args)
	return out, nil
}

// Read runs a Read tool.
func (s *Service) Read(ctx context.Context, in *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
	r, err := s.prepare(ctx, in.GetCall(), tool.Read)
	defer r.release()
	var result Result
	if err == nil {
		result, err = r.tool.read(ctx, r.Call, r.args)
	}
	var out *adapterv1.ReadResponse
	if err == nil {
		out, err = r.result(result)
	}
	if err != nil {
		return &adapterv1.ReadResponse{Failure: r.failure(err)}, nil
	}
	return out, nil
}

// Preview works out a change. It also proves that the write credential can be
// had, so that the lack of one doesn't spend an approval.
func (s *Service) Preview(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
	r, writeCredential, err := s.prepareWrite(ctx, in.GetCall())
	defer r.release()
	r.DryRunCredential = writeCredential
	var preview *Preview
	if err == nil {
		preview, err = r.tool.preview(ctx, r.Call, r.args)
	}
	if err != nil {
		return &adapterv1.PreviewResponse{Failure: r.failure(err)}, nil
	}
	return &adapterv1.PreviewResponse{Preview: r.preview(preview)}, nil
}

// Apply makes a change.
func (s *Service) Apply(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
	defer s.markApplying(in.GetCall().GetActionId())()
	ctx, cancel := context.WithDeadline(ctx, in.GetDeadline().AsTime())
	defer cancel()
	r, writeCredential, err := s.prepareWrite(ctx, in.GetCall())
	defer r.release()
	if err == nil && ctx.Err() != nil {
		err = Unavailablef("the change was cancelled, or its deadline had passed, before the adapter began it")
	}
	var result any
	if err == nil {
		r.Credential = writeCredential
		result, err = r.tool.apply(ctx, r.Call, r.args, in.GetStateDigest())
	}
	if _, certain := errors.AsType[*Failure](err); certain {
		return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED, Failure: r.failure(err)}, nil
	}
	if err != nil {
		return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN, Failure: r.failure(err)}, nil
	}
	var cost *int64
	if metered, ok := result.(Metered); ok {
		result, cost = metered.Result, &metered.Cost
	}
	// A result that can't be sent is left out: the change stands, and Observe does without.
	sent, _ := r.result(Result{Value: result})
	return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_APPLIED, ResultJson: sent.GetResultJson(), Cost: cost}, nil
}

// Observe reads the state after a change. It works with the floor up, so that
// a restart doesn't prevent a receipt.
func (s *Service) Observe(ctx context.Context, in *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error) {
	r, err := s.prepare(ctx, in.GetCall(), tool.Mutate)
	defer r.release()
	if err == nil {
		err = s.awaitApply(ctx, r.ActionID)
	}
	var observation *Observation
	if err == nil {
		observation, err = r.tool.observe(ctx, r.Call, r.args, Trail{[]byte(in.GetBeforeJson()), []byte(in.GetResultJson())})
	}
	if err != nil {
		return &adapterv1.ObserveResponse{Failure: r.failure(err)}, nil
	}
	return r.observation(observation), nil
}

// markApplying and awaitApply keep Observe from overtaking an Apply that the
// gate has cancelled but that hasn't ended yet.
func (s *Service) markApplying(action string) (finish func()) {
	done := make(chan struct{})
	s.applying.Store(action, done)
	return func() {
		s.applying.Delete(action)
		close(done)
	}
}

func (s *Service) awaitApply(ctx context.Context, action string) error {
	done, running := s.applying.Load(action)
	if !running {
		return nil
	}
	select {
	case <-done.(chan struct{}):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the change is still being applied: %w", ctx.Err())
	}
}
