// Package approval is a person's say over a change: what it is bound to, who
// may give it, and how long it holds. The pipeline spends it.
package approval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Digest covers all that a person approves. docs/approvals.md specifies it.
func Digest(action *gatev1.Action) string {
	preview := action.GetPreview()
	var targets, classes []string
	for _, target := range preview.GetTargets() {
		targets = append(targets, target.GetNamespace(), target.GetKind(), target.GetName())
	}
	for _, class := range preview.GetClasses() {
		classes = append(classes, tool.ClassName(class))
	}
	return ledger.Hash(action.GetId(), action.GetPrincipal(), action.GetOriginator(), action.GetComponent(), action.GetTool(), action.GetArgsJson(),
		ledger.Hash(targets...), preview.GetStateDigest(), preview.GetAfterJson(), ledger.Hash(classes...), strconv.FormatBool(preview.GetIrreversible()),
		strconv.FormatBool(action.GetIntent().GetUndoOnHalt()))
}

// Holding returns the approvals that count now: unexpired, and from people who
// could give them again.
func Holding(action *gatev1.Action, grants *policy.Grants, state *control.State) []*gatev1.Approval {
	return slices.DeleteFunc(slices.Clone(action.GetApprovals()), func(given *gatev1.Approval) bool {
		approver, live := identity.Current(state, given.GetApprover(), given.GetTokenId())
		return !live || excluded(approver, action) || !grants.MayApprove(approver, action) || !time.Now().Before(given.GetExpires().AsTime())
	})
}

func excluded(who identity.Principal, action *gatev1.Action) bool {
	return action.GetOriginatorExcluded() && who.Name == action.GetOriginator()
}

// Tally sets a waiting action's state, deadline and message by its approvals,
// which must all hold.
func Tally(action *gatev1.Action, requestLife time.Duration) {
	given, needed := action.GetApprovals(), int(action.GetApproversNeeded())
	next := "then resume the action"
	if action.GetRunWhenApproved() {
		next = "the gate then runs it, and resuming the action tells how it went"
	}
	state, deadline := ledger.AwaitingApproval, timestamppb.New(action.GetHistory()[0].GetTime().AsTime().Add(requestLife))
	switch {
	case len(given) >= needed:
		// Each lasts equally long, so the latest ones hold longest.
		state, deadline = ledger.Approved, given[len(given)-needed].GetExpires()
		action.Message = "approved by " + strings.Join(Approvers(action), ", ") + ", and not yet run"
	case needed == 1:
		action.Message = fmt.Sprintf("a person must approve this, because %s; %s", action.GetAskedBecause(), next)
	default:
		action.Message = fmt.Sprintf("%d people must approve this (so far: %d), because %s; %s", needed, len(given), action.GetAskedBecause(), next)
	}
	if action.GetState() != state {
		ledger.Move(action, state)
	}
	action.Outcome, action.Deadline = gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, deadline
}

// Approvers names those who approved an action.
func Approvers(action *gatev1.Action) (names []string) {
	for _, given := range action.GetApprovals() {
		names = append(names, given.GetApprover())
	}
	return names
}

// Expire ends a waiting action that is overdue.
func Expire(action *gatev1.Action) store.Change {
	message := "nobody decided on this in time; propose it anew if it is still wanted"
	if action.GetState() == ledger.Approved {
		message = "its approval ran out before it was used; propose it anew if it is still wanted"
	}
	change := ledger.End(action, gatev1.Code_CODE_APPROVAL_EXPIRED, message)
	change.Record = ledger.Record("expiry", ledger.Settler, action, nil)
	return change
}
