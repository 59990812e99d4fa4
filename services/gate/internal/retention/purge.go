// Package retention takes old data out of the store and leaves the chain whole:
// a purge erases evidence, and an archive moves the start of the log to a file.
package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const actionsAtOnce = 200

// Purge does the next part of a purge. What it covers is always read from its
// record, so nothing is erased that the log doesn't tell of.
func Purge(ctx context.Context, s *store.Store, by string, request *adminv1.PurgeRequest) (*adminv1.PurgeResponse, error) {
	cursor := request.GetCursor()
	if cursor == nil {
		record, err := begin(ctx, s, by, request)
		return &adminv1.PurgeResponse{Cursor: &adminv1.PurgeCursor{PurgeSeq: record.GetSeq()}}, err
	}
	page, err := s.ListAudit(ctx, &adminv1.ListAuditRequest{PastSeq: cursor.GetPurgeSeq() - 1, Limit: 1})
	if err != nil || len(page.GetRecords()) == 0 {
		return nil, cmp.Or(err, errors.New("the cursor names no purge"))
	}
	record := page.GetRecords()[0]
	purge, err := audit.PurgeOf(record)
	if err != nil {
		return nil, err
	}
	done := &adminv1.PurgeResponse{Cursor: cursor}
	if cursor.GetBeforeActionId() == "" {
		if done.Records, cursor.PastSeq, err = s.EraseEvidence(ctx, purge, record.GetSeq(), cursor.GetPastSeq()); err != nil || done.GetRecords() > 0 {
			return done, err
		}
	}
	actions, err := nextActions(ctx, s, purge, cursor)
	if err != nil {
		return nil, err
	}
	var erasing errgroup.Group // together, so that they share a commit
	for _, action := range actions {
		if cursor.BeforeActionId = action.GetId(); action.GetDeadline() == nil && !action.GetPurged() {
			done.Actions++
			erasing.Go(func() error {
				return s.Commit(store.Change{Action: erased(action), Release: []string{ledger.WaitingKey(action)}})
			})
		}
	}
	if err := erasing.Wait(); err != nil || len(actions) == actionsAtOnce {
		return done, err
	}
	done.Cursor = nil
	return done, s.Scrub(ctx)
}

func begin(ctx context.Context, s *store.Store, by string, request *adminv1.PurgeRequest) (*audit.Record, error) {
	purge := audit.Purge{ActionID: audit.Name(request.GetActionId()), Reason: audit.Words(request.GetReason())}
	switch {
	case strings.TrimSpace(purge.Reason) == "":
		return nil, errors.New("give a reason, for the audit log")
	case request.GetBefore() != nil:
		if purge.Before = request.GetBefore().AsTime().Truncate(time.Microsecond); purge.Before.After(time.Now().Add(time.Minute)) {
			return nil, errors.New("the time is in the future")
		}
	case purge.ActionID == "":
		return nil, errors.New("name an action, or a time before which to purge")
	default:
		if action, err := s.Action(ctx, purge.ActionID); err != nil {
			return nil, fmt.Errorf("action %s: %w", purge.ActionID, err)
		} else if action.GetDeadline() != nil {
			return nil, fmt.Errorf("action %s has not ended; reject it, or wait for its receipt", purge.ActionID)
		}
	}
	record := purge.Record(by)
	return record, s.Record(ctx, record)
}

func nextActions(ctx context.Context, s *store.Store, purge audit.Purge, cursor *adminv1.PurgeCursor) (actions []*gatev1.Action, _ error) {
	if purge.ActionID != "" {
		action, err := s.Action(ctx, purge.ActionID)
		return []*gatev1.Action{action}, err
	}
	bound := ledger.FirstID(purge.Before)
	for action, err := range s.Actions(ctx, store.ActionFilter{Before: min(bound, cmp.Or(cursor.GetBeforeActionId(), bound))}) {
		if actions = append(actions, action); err != nil || len(actions) == actionsAtOnce {
			return actions, err
		}
	}
	return actions, nil
}

// erased names what stays, so a field that is added later is erased too.
func erased(a *gatev1.Action) *gatev1.Action {
	kept := &gatev1.Action{
		Id: a.GetId(), Version: a.GetVersion(), State: a.GetState(), History: a.GetHistory(), Principal: a.GetPrincipal(), Component: a.GetComponent(),
		Tool: a.GetTool(), PolicyRevision: a.GetPolicyRevision(), TraceId: a.GetTraceId(), Outcome: a.GetOutcome(), Code: a.GetCode(),
		Originator: a.GetOriginator(), PlanId: a.GetPlanId(), Approvals: a.GetApprovals(), UndoOf: a.GetUndoOf(), Purged: true, Message: "its arguments, preview and observations were purged",
	}
	if a.GetReceipt() != nil {
		kept.Receipt = &gatev1.Receipt{Effect: a.GetReceipt().GetEffect()}
	}
	if a.GetPlan() != nil {
		kept.Plan = &gatev1.Plan{}
	}
	return kept
}
