package accessor

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/incident"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// ErrJudgeAgain reports that a decision rests on something, such as a policy,
// that is no longer in force.
var ErrJudgeAgain = errors.New("the grounds of the decision changed before the dispatch")

// Permit is the only way to an adapter's Apply. It exists only once the
// action's record is durable, and works once.
type Permit struct {
	brake   *halt.Brake
	call    halt.Call
	link    *link
	request *adapterv1.ApplyRequest
}

// Dispatch is the dispatch commit: in one transaction it checks once more what
// could have changed since the decision, appends the record and moves the
// action to EXECUTING. The change's own guard runs there too.
func (a *Accessor) Dispatch(ctx context.Context, access Access, change store.Change) (*Permit, error) {
	l, call, err := a.admit(ctx, access, tool.Mutate)
	if err != nil {
		return nil, err
	}
	action, callersGuard := change.Action, change.Guard
	if action.GetState() != gatev1.ActionState_ACTION_STATE_EXECUTING || change.Record == nil {
		return nil, errors.New("a dispatch must move its action to EXECUTING, with a record")
	}
	call.ActionId = action.GetId()
	action.Deadline = timestamppb.New(time.Now().Add(a.timeout))
	change.Guard = func(state *control.State) error {
		if err := a.stillAllowed(state, access, action); err != nil || callersGuard == nil {
			return err
		}
		return callersGuard(state)
	}
	if err := a.store.Commit(change); err != nil {
		return nil, err
	}
	return &Permit{a.brake, access.as(tool.Mutate), l, &adapterv1.ApplyRequest{Call: call, StateDigest: action.GetPreview().GetStateDigest(), Deadline: action.GetDeadline()}}, nil
}

func (a *Accessor) stillAllowed(state *control.State, access Access, action *gatev1.Action) error {
	if err := a.brake.Check(state, access.as(tool.Mutate)); err != nil {
		return err
	}
	if now, live := identity.Current(state, access.Who.Name, access.Who.TokenID); !live || !now.SameGroups(access.Who) {
		return refusal.New(gatev1.Code_CODE_NOT_GRANTED, "the token of %s was revoked or has expired, or its groups changed", access.Who.Name)
	}
	if !state.Components[access.Component].GetPromoted() {
		return refusal.New(gatev1.Code_CODE_UNKNOWN_COMPONENT, "%s was taken out of service", access.Component)
	}
	if state.Policy.GetRevision() != action.GetPolicyRevision() {
		return ErrJudgeAgain
	}
	return incident.Check(state, a.policy.Bundle().Grants, access.Who, access.Component)
}

// Apply makes the change. It is never retried: whatever isn't a clear answer is unknown.
func (p *Permit) Apply(ctx context.Context) *adapterv1.ApplyResponse {
	request := p.request
	p.request = nil
	ctx, release := p.brake.Cancelling(ctx, p.call)
	defer release()
	if stopped := context.Cause(ctx); stopped != nil {
		return &adapterv1.ApplyResponse{
			Status:  adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED,
			Failure: &adapterv1.Failure{Kind: adapterv1.FailureKind_FAILURE_KIND_STOPPED, Message: stopped.Error()},
		}
	}
	reply, err := call(ctx, time.Until(request.GetDeadline().AsTime()), service+"Apply", p.link.client.Apply, request)
	if err != nil && ctx.Err() != nil {
		return Unknown("a stop cancelled it on its way")
	} else if err != nil {
		return Unknown("the adapter's answer didn't arrive")
	}
	if !validJSON(reply.GetResultJson()) {
		reply.ResultJson = ""
	}
	return reply
}

// Unknown stands in for an answer to Apply that the gate doesn't have.
func Unknown(why string) *adapterv1.ApplyResponse {
	return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN, Failure: &adapterv1.Failure{Message: why}}
}
