package pipeline

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/plan"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// refuse records a refusal and makes it the answer.
func (k *Kernel) refuse(ctx context.Context, p *proposal, err error) *gatev1.ProposeResponse {
	refused := refusal.Of(err)
	if refused.Code == gatev1.Code_CODE_INTERNAL {
		k.parts.Log.ErrorContext(ctx, "a proposal was refused for an internal error", "trace_id", p.traceID, "error", redact.Redactor{}.Text(err.Error()))
	}
	p.action = nil // it was not written
	k.parts.Store.Append(p.record("refusal", audit.Short(refused.Outcome()), refused)).Wait(ctx)
	answer := p.response(refused.Outcome(), k.meterError(ctx, p, refused))
	answer.Code, answer.Layer = refused.Code, p.layer
	if refused.RetryAfter > 0 {
		answer.RetryAfter = durationpb.New(refused.RetryAfter)
	}
	return answer
}

func (p *proposal) response(outcome gatev1.Outcome, message string) *gatev1.ProposeResponse {
	return &gatev1.ProposeResponse{
		Outcome:  outcome,
		Message:  message,
		Findings: shownFindings(p.findings, p.withheld),
		Preview:  capDiff(shownPreview(p.preview, p.withheld)),
	}
}

// answerFor tells the proposer how an action stands.
func answerFor(action *gatev1.Action) *gatev1.ProposeResponse {
	receipt := shownReceipt(action.GetReceipt(), action.GetWithheld())
	return &gatev1.ProposeResponse{
		Outcome:    action.GetOutcome(),
		Code:       action.GetCode(),
		Message:    action.GetMessage(),
		ActionId:   action.GetId(),
		Findings:   shownFindings(action.GetFindings(), action.GetWithheld()),
		Preview:    capDiff(shownPreview(action.GetPreview(), action.GetWithheld())),
		Receipt:    receipt,
		ResultJson: receipt.GetResultJson(),
		Plan:       plan.Report(action),
	}
}

// View returns an action as a principal may see it, or nil.
func (k *Kernel) View(who identity.Principal, action *gatev1.Action) *gatev1.Action {
	if bundle := k.parts.Policy.Bundle(); bundle.HasRight(who, policy.RightAudit) || bundle.MayApprove(who, action) {
		return action
	}
	if !who.Answers(action) {
		return nil
	}
	view := proto.CloneOf(action)
	view.Findings = shownFindings(view.GetFindings(), view.GetWithheld())
	view.Preview = shownPreview(view.GetPreview(), view.GetWithheld())
	view.Receipt = shownReceipt(view.GetReceipt(), view.GetWithheld())
	if view.GetWithheld() && view.GetUndoOf() != "" {
		view.ArgsJson = "" // they hold the state before
	}
	return view
}

// shownFindings leaves out rules on trial, and messages that may quote a withheld preview.
func shownFindings(findings []*gatev1.Finding, withheld bool) (shown []*gatev1.Finding) {
	for _, finding := range findings {
		switch {
		case finding.GetShadow():
		case withheld:
			shown = append(shown, &gatev1.Finding{Id: finding.GetId()})
		default:
			shown = append(shown, finding)
		}
	}
	return shown
}

func shownPreview(preview *adapterv1.Preview, withheld bool) *adapterv1.Preview {
	if !withheld {
		return preview
	}
	return &adapterv1.Preview{
		Summary:      "The preview is withheld: you may not read the targets or what a rule quotes, or are past your budget of bytes",
		Classes:      preview.GetClasses(),
		Irreversible: preview.GetIrreversible(),
		Undoable:     preview.GetUndoable(),
	}
}

func shownReceipt(receipt *gatev1.Receipt, withheld bool) *gatev1.Receipt {
	if !withheld || receipt == nil {
		return receipt
	}
	shown := &gatev1.Receipt{Effect: receipt.GetEffect()}
	if undo := receipt.GetUndo(); undo != nil {
		shown.Undo = &adapterv1.Undo{Tool: undo.GetTool()} // its arguments hold the state before
	}
	return shown
}

// capDiff holds an answer to the size of a result. Approvers see the whole diff.
func capDiff(preview *adapterv1.Preview) *adapterv1.Preview {
	if len(preview.GetDiff()) <= adapterconfig.DefaultResultBytes {
		return preview
	}
	capped := proto.CloneOf(preview)
	capped.Diff, capped.DiffTruncated = strings.ToValidUTF8(preview.GetDiff()[:adapterconfig.DefaultResultBytes], ""), true
	return capped
}
