package pipeline

import (
	"context"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// read ignores dry_run: a Read changes nothing either way.
func (k *Kernel) read(ctx context.Context, p *proposal) error {
	result, err := k.parts.Accessor.Read(ctx, p.access(), p.record("read", audit.Allowed, nil))
	if err != nil {
		return err
	}
	p.answer = &gatev1.ProposeResponse{
		Outcome:    gatev1.Outcome_OUTCOME_OK,
		ResultJson: result.GetResultJson(),
		Truncated:  result.GetTruncated(),
		Redacted:   result.GetRedacted(),
	}
	return nil
}

func (k *Kernel) dispatch(ctx context.Context, p *proposal) (err error) {
	action := p.newAction()
	ledger.Move(action, ledger.Executing)
	action.Outcome, action.Message = gatev1.Outcome_OUTCOME_IN_PROGRESS, "the change was dispatched and has no receipt yet; ask again with its action id or the same idempotency key"
	record := p.record("dispatch", audit.Allowed, nil)
	record.ActionId = action.GetId()
	if p.permit, err = k.parts.Accessor.Dispatch(ctx, p.access(), store.Change{Action: action, Record: record, Bind: p.keys()}); err == nil {
		p.action = action
	}
	return err
}

// newAction starts the ledger entry of a change that has passed policy.
func (p *proposal) newAction() *gatev1.Action {
	action := ledger.New(p.started)
	ledger.Move(action, ledger.PolicyChecked)
	action.Principal, action.Component, action.Tool, action.ArgsJson = p.who.Name, p.component(), p.row.Name, p.argsJSON
	action.Reason, action.Fingerprint = redact.Redactor{}.Text(p.request.GetReason()), p.fingerprint()
	action.Preview, action.Withheld, action.Findings = p.preview, p.withheld, p.findings
	action.PolicyRevision, action.TraceId = p.bundle.Revision, p.traceID
	return action
}
