package ledger

import (
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Settler is recorded for what the gate does to an action of its own accord.
const Settler = "system:settle"

// Record tells of an event in an action's life, with the action's outcome as it then stands.
func Record(kind, by string, action *gatev1.Action, detail any) *audit.Record {
	if detail == nil {
		detail = struct{}{}
	}
	r := audit.New(kind, by, detail)
	r.Component, r.Tool, r.ActionId = action.GetComponent(), action.GetTool(), action.GetId()
	r.Outcome, r.Code = audit.Short(action.GetOutcome()), audit.Short(action.GetCode())
	r.Originator, r.TraceId, r.PolicyRevision = action.GetOriginator(), action.GetTraceId(), action.GetPolicyRevision()
	return r
}

// Targets names what a change touches, as the log does.
func Targets(preview *adapterv1.Preview) (names []string) {
	for _, target := range preview.GetTargets() {
		names = append(names, target.GetNamespace()+":"+target.GetName())
	}
	return names
}
