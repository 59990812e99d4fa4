package pipeline

import (
	"cmp"
	"context"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

const intentVersion = 1

// readIntent keeps the part of a contract that is about this call.
func (p *proposal) readIntent() error {
	intent := p.request.GetIntent()
	switch {
	case intent == nil:
		return nil
	case intent.GetVersion() > intentVersion:
		return invalid("intent.version: this gate knows version %d", intentVersion)
	case strings.TrimSpace(intent.GetGoal()) == "":
		return invalid("intent.goal: say what the change is for")
	case intent.GetUndoOnHalt() && p.plan == nil:
		return invalid("intent.undo_on_halt: only a plan can halt")
	}
	for _, step := range intent.GetSteps() {
		if step.GetComponent() == p.component() && step.GetTool() == p.row.Name {
			p.intent = &gatev1.Intent{Version: intentVersion, Goal: audit.Words(intent.GetGoal()), Steps: []*gatev1.IntentStep{step}, UndoOnHalt: intent.GetUndoOnHalt()}
			return cmp.Or(knowsAllOf(intent), knowsAllOf(step))
		}
	}
	return invalid("intent.steps: none names %s on %s", p.row.Name, audit.Name(p.component()))
}

// checkIrreversible holds two of the three conditions for a change that can't
// be taken back. The third, a person's approval, is the decision's.
func (*Kernel) checkIrreversible(_ context.Context, p *proposal) error {
	switch {
	case !p.preview.GetIrreversible():
		return nil
	case !p.optIn.Irreversible:
		return p.notOptedInToIrreversible()
	case p.intent == nil || !p.intent.GetSteps()[0].GetIrreversible():
		return refusal.New(gatev1.Code_CODE_IRREVERSIBLE, "this change can't be taken back; if you mean that, propose it again with an intent that names this step as irreversible (on the command line, --irreversible)")
	default:
		return nil
	}
}

func (p *proposal) notOptedInToIrreversible() error {
	return refusal.New(gatev1.Code_CODE_IRREVERSIBLE, "this change can't be taken back, and the opt-in for %s doesn't say \"irreversible: true\"; find a way that can, or ask an operator", p.row.Name)
}
