package pipeline

import (
	"cmp"
	"context"

	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/approval"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

// requireApprovals lets a change go on only if enough people have approved
// exactly what this pass found. Otherwise it leaves the action waiting.
func (k *Kernel) requireApprovals(ctx context.Context, p *proposal, reasons string, needed int) error {
	action := p.action
	if action.Digest = approval.Digest(action); p.stored != nil && action.GetDigest() != p.stored.GetDigest() {
		return p.stateChanged()
	}
	if p.stored != nil && ledger.Overdue(p.stored) {
		return errOverdue
	}
	action.AskedBecause, action.ApproversNeeded = cmp.Or(reasons, action.GetAskedBecause()), uint32(needed) //nolint:gosec // a rule can ask for ten at most
	action.Approvals = approval.Holding(action, p.bundle.Grants, p.control)
	approval.Tally(action, k.parts.Config.Approvals.RequestLife)
	if action.GetState() == ledger.Approved {
		return k.checkStop(ctx, p)
	}
	if action.GetMessage() != p.stored.GetMessage() { // it begins to wait, or to wait for something else
		change := p.change("request", audit.Short(action.GetOutcome()))
		change.Bind = append(change.Bind, ledger.WaitingKey(action))
		change.Guard = func(state *control.State) error { return k.parts.Brake.Check(state, halt.CallOf(action)) }
		if err := k.parts.Store.Commit(change); err != nil {
			return err
		}
	}
	p.answer = answerFor(action)
	return nil
}

// stillApproved runs within the dispatch commit.
func (p *proposal) stillApproved(state *control.State) error {
	if len(approval.Holding(p.action, p.bundle.Grants, state)) < int(p.action.GetApproversNeeded()) {
		return accessor.ErrJudgeAgain
	}
	return nil
}
