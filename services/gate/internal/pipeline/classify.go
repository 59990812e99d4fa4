package pipeline

import (
	"context"
	"fmt"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/incident"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func (*Kernel) classify(_ context.Context, p *proposal) error {
	var known bool
	if p.row, known = table.Lookup(p.request.GetTool()); !known {
		return refusal.New(gatev1.Code_CODE_UNKNOWN_TOOL, "there is no tool named %q; list your tools to see the names", audit.Name(p.request.GetTool()))
	}
	return nil
}

func (k *Kernel) checkFloor(context.Context, *proposal) error {
	if k.parts.Floor.Up() {
		return refusal.New(gatev1.Code_CODE_WRITE_FLOOR, "the write floor is %s", k.parts.Floor)
	}
	return nil
}

func (k *Kernel) checkStop(_ context.Context, p *proposal) error {
	call := halt.CallBy(p.who, "", p.row.Effect)
	state := k.parts.Store.Control() // later than the pass's own
	// A stop on a component must not tell a stranger that it exists.
	if len(state.Stops) > 0 && p.bundle.Knows(p.who, p.component()) {
		call.Component = p.component()
	}
	return k.parts.Brake.Check(state, call)
}

func (*Kernel) checkIncident(_ context.Context, p *proposal) error {
	if len(p.control.Incidents) == 0 || !p.bundle.Knows(p.who, p.component()) { // a stranger is refused later, and learns nothing
		return nil
	}
	return incident.Check(p.control, p.bundle.Grants, p.who, p.component())
}

// checkStore refuses mutations as soon as the store fails. Reads go on from the
// last known control state, but not for ever: a stop or a revocation may be missing from it.
func (k *Kernel) checkStore(_ context.Context, p *proposal) error {
	if p.row.Effect == tool.Mutate {
		return k.parts.Store.Problem()
	}
	if grace := k.parts.Config.Store.Grace; k.parts.Store.ControlAge() > grace {
		return fmt.Errorf("%w for more than %s", store.ErrUnavailable, grace)
	}
	return nil
}
