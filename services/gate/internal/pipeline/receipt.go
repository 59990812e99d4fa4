package pipeline

import (
	"cmp"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// observation is the last look at a system. The zero value is no look at all.
type observation struct {
	*adapterv1.ObserveResponse
	err error
}

// writeReceipt is the one place that decides what became of a change. An
// adapter's "applied" alone never makes it VERIFIED.
func writeReceipt(action *gatev1.Action, applied *adapterv1.ApplyResponse, seen observation) {
	preview := action.GetPreview()
	receipt := &gatev1.Receipt{ResultJson: applied.GetResultJson(), ObservedJson: seen.GetStateJson()}
	if seen.ObserveResponse != nil {
		receipt.Mismatch = cmp.Or(seen.GetConverging(), mismatch(preview.GetAfterJson(), seen.GetStateJson()))
	}
	action.Receipt = receipt
	conclude := func(outcome gatev1.Outcome, effect gatev1.Effect, message string) {
		action.Outcome, receipt.Effect, action.Message = outcome, effect, message
	}
	const lookFirst = "; look at the system before you propose it again"

	switch status := applied.GetStatus(); {
	case status == adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED:
		refused := refusal.FromAdapter(applied.GetFailure())
		action.Code = refused.Code
		conclude(refused.Outcome(), gatev1.Effect_EFFECT_FALSE, "nothing was changed: "+refused.Message)
	case seen.err != nil:
		conclude(gatev1.Outcome_OUTCOME_UNVERIFIED, gatev1.Effect_EFFECT_UNKNOWN, "the change was sent, but the system could not be read back ("+seen.err.Error()+")"+lookFirst)
	case seen.ObserveResponse == nil:
		conclude(gatev1.Outcome_OUTCOME_UNVERIFIED, gatev1.Effect_EFFECT_UNKNOWN, "the change was sent, but it is of a kind that can't be read back"+lookFirst)
	case receipt.GetMismatch() == "" && sameState(preview.GetBeforeJson(), preview.GetAfterJson()):
		conclude(gatev1.Outcome_OUTCOME_VERIFIED, gatev1.Effect_EFFECT_FALSE, "nothing needed changing")
	case receipt.GetMismatch() == "":
		receipt.Undo = seen.GetUndo()
		conclude(gatev1.Outcome_OUTCOME_VERIFIED, gatev1.Effect_EFFECT_TRUE, "the change was made, and read back as expected")
	case status == adapterv1.ApplyStatus_APPLY_STATUS_APPLIED && sameState(preview.GetAfterJson(), seen.GetStateJson()):
		receipt.Undo = seen.GetUndo()
		conclude(gatev1.Outcome_OUTCOME_REJECTED, gatev1.Effect_EFFECT_TRUE, "the change WAS applied, but it hasn't taken hold; the receipt's mismatch says why")
	case status == adapterv1.ApplyStatus_APPLY_STATUS_APPLIED:
		conclude(gatev1.Outcome_OUTCOME_REJECTED, gatev1.Effect_EFFECT_TRUE, "the change WAS applied, but the system is not as expected"+lookFirst)
	default:
		conclude(gatev1.Outcome_OUTCOME_UNVERIFIED, gatev1.Effect_EFFECT_UNKNOWN,
			"the change may have been applied ("+cmp.Or(applied.GetFailure().GetMessage(), "the adapter didn't say")+"), and the system is not as expected"+lookFirst)
	}
}
