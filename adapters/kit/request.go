package kit

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit/internal/keyring"
	"github.com/interlock/interlock/adapters/kit/internal/lease"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

// request is a call from the gate that has been checked and decoded. It holds
// its credentials until it is released, which is due even after an error.
type request struct {
	Call
	component   *component
	tool        Tool
	args        proto.Message
	read, write *lease.Lease
}

func (r *request) release() {
	r.read.Release()
	r.write.Release()
}

// begin gives a request its read credential.
func (s *Service) begin(ctx context.Context, r *request) (err error) {
	r.MaxBytes = s.config.Limits.ResultBytes
	r.read, err = s.acquire(ctx, r, r.component.credentials.Read)
	r.Credential = r.read.Value()
	return err
}

// acquire also updates the request's redactor, which may have just learned a secret.
func (s *Service) acquire(ctx context.Context, r *request, slot *keyring.Slot) (held *lease.Lease, err error) {
	if slot != nil {
		held, err = slot.Acquire(ctx)
	}
	if r.Redactor = s.keyring.Redactor(); err != nil {
		return nil, failf(adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE, "the adapter's credential %s %v", slot.Reference, err)
	}
	return held, nil
}

// prepare admits a tool only if the adapter's own table gives it the effect
// that the RPC is for.
func (s *Service) prepare(ctx context.Context, in *adapterv1.Call, effect tool.Effect) (r request, err error) {
	if r.component = s.components[in.GetComponent()]; r.component == nil {
		return r, Unavailablef("the adapter's file has no component %q", in.GetComponent())
	}
	row, known := table.Lookup(in.GetTool())
	if !known || row.System != s.config.Adapter || row.Effect != effect {
		return r, Invalidf("tool: the %s adapter has no %s tool %q", s.config.Adapter, effect, in.GetTool())
	}
	if r.args, err = row.Decode(in.GetArgsJson(), maxDepth); err != nil {
		return r, Invalidf("%v", err)
	}
	r.tool = r.component.tool(row.Name)
	r.Scope, r.ReadScope, r.ActionID, r.Undo = in.GetScope(), in.GetReadScope(), in.GetActionId(), in.GetUndo()
	err = s.begin(ctx, &r)
	return r, err
}

// prepareWrite is the only way to a write credential, and the floor guards it.
func (s *Service) prepareWrite(ctx context.Context, in *adapterv1.Call) (r request, writeCredential string, err error) {
	if s.floor.Up() {
		return r, "", failf(adapterv1.FailureKind_FAILURE_KIND_WRITE_FLOOR, "the adapter's own write floor is %s", s.floor)
	}
	if len(in.GetScope()) == 0 {
		return r, "", OutOfScopef("the caller has no namespace in scope")
	}
	if r, err = s.prepare(ctx, in, tool.Mutate); err != nil {
		return r, "", err
	}
	r.write, err = s.acquire(ctx, &r, r.component.credentials.Write)
	return r, r.write.Value(), err
}
