package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Desk takes people's decisions.
type Desk struct {
	Store  *store.Store
	Policy *policy.Active
	Brake  *halt.Brake
	Lives  config.Approvals
}

// Approve adds a person's approval of the digest that they saw.
func (d Desk) Approve(ctx context.Context, who identity.Principal, id, digest string) (*gatev1.Action, error) {
	return d.decide(ctx, who, id, func(action *gatev1.Action) (none store.Change, _ error) {
		action.Approvals = Holding(action, d.Policy.Bundle().Grants, d.Store.Control())
		switch {
		case who.Name == action.GetPrincipal():
			return none, errors.New("you proposed this, so someone else must approve it")
		case excluded(who, action):
			return none, errors.New("this came through your session, and a rule says that someone else must approve it")
		case digest != action.GetDigest():
			return none, errors.New("the digest is not this action's; look at the action again, and send the digest that it shows")
		case slices.Contains(Approvers(action), who.Name):
			return none, errors.New("you have approved this already, and count once")
		}
		now := time.Now()
		action.Approvals = append(action.Approvals, &gatev1.Approval{
			Approver: who.Name, TokenId: who.TokenID, Time: timestamppb.New(now), Expires: timestamppb.New(now.Add(d.Lives.Life)),
		})
		Tally(action, d.Lives.RequestLife)
		record := ledger.Record("approval", who.Name, action, audit.Fields{"token": who.TokenID, "digest": digest, "targets": ledger.Targets(action.GetPreview())})
		record.Outcome = "OK"
		return store.Change{Action: action, Record: record, Guard: func(state *control.State) error { return d.Brake.Check(state, halt.CallOf(action)) }}, nil
	})
}

// Reject ends a waiting action, approved or not. One person is enough.
func (d Desk) Reject(ctx context.Context, who identity.Principal, id, reason string) (*gatev1.Action, error) {
	return d.decide(ctx, who, id, func(action *gatev1.Action) (store.Change, error) {
		message := who.Name + " rejected this"
		if reason != "" {
			message += ": " + audit.Words(reason)
		}
		change := ledger.End(action, gatev1.Code_CODE_APPROVAL_REJECTED, message)
		// Until the proposer has heard why, repeating the proposal leads here and not to a new request.
		change.Release = nil
		change.Record = ledger.Record("rejection", who.Name, action, audit.Fields{"token": who.TokenID, "digest": action.GetDigest(), "targets": ledger.Targets(action.GetPreview())})
		audit.Attach(change.Record, audit.Fields{"reason": audit.Words(reason)})
		return change, nil
	})
}

func (d Desk) decide(ctx context.Context, who identity.Principal, id string, decide func(*gatev1.Action) (store.Change, error)) (*gatev1.Action, error) {
	id = audit.Name(id)
	action, err := ledger.Amend(ctx, d.Store, id, func(action *gatev1.Action) (none store.Change, _ error) {
		switch {
		case !d.Policy.Bundle().MayApprove(who, action):
			return none, store.ErrNotFound
		case !ledger.Waiting(action):
			return none, fmt.Errorf("action %s is not waiting for a decision: %s", id, action.GetMessage())
		case ledger.Overdue(action):
			return none, fmt.Errorf("action %s has expired; its proposer must propose it anew", id)
		}
		return decide(action)
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("there is no action %s over whose every target you hold the approve right", id)
	}
	return action, err
}
