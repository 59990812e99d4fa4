package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

const whyNoGrant = "the caller holds no grant on the component"

// resolveComponent gives one answer for three cases, so that a caller can't
// find out which components exist. The log has the true one.
func (*Kernel) resolveComponent(_ context.Context, p *proposal) error {
	var why string
	switch component := p.control.Components[p.component()]; {
	case component == nil:
		why = "the component is not registered"
	case !component.GetPromoted():
		why = "the component is not promoted"
	case !p.bundle.Knows(p.who, p.component()):
		why = whyNoGrant
	case component.GetSystem() != p.row.System:
		return invalid("tool: %s is for %s, but %s is a %s component", p.row.Name, p.row.System, p.component(), component.GetSystem())
	default:
		return nil
	}
	return refusal.New(gatev1.Code_CODE_UNKNOWN_COMPONENT, "you have no component named %q; list your tools to see the names", audit.Name(p.component())).
		Because(errors.New(why))
}

func (*Kernel) checkScope(_ context.Context, p *proposal) error {
	if zone := p.bundle.Zone(p.component()); !zone.Allows(p.row.Effect) {
		return refusal.New(gatev1.Code_CODE_OUT_OF_SCOPE, "%s lies in zone %s, which doesn't allow %s tools", p.component(), zone.Name, p.row.Effect)
	}
	// A namespace that is left out, or stands for all, is the resolve layer's to enter.
	if namespace, named := p.row.Namespace(p.args); named && (!p.row.Resolved || namespace != "" && namespace != "*") {
		return p.enter(namespace)
	}
	return nil
}

// enter notes that the proposal touches a namespace, which must be in scope. A
// caller with no grant for the tool at all is left for the accessor to refuse.
func (p *proposal) enter(namespace string) error {
	if slices.Contains(p.namespaces, namespace) {
		return nil
	}
	p.namespaces = append(p.namespaces, namespace)
	if scope := p.bundle.Scope(p.who, p.component(), p.row); len(scope) > 0 && (namespace == "" || !scope.Match(namespace)) {
		return refusal.New(gatev1.Code_CODE_OUT_OF_SCOPE, "%q is outside your scope; on %s you may use %s in: %s",
			audit.Name(namespace), p.component(), p.row.Name, strings.Join(scope, ", "))
	}
	return nil
}

func (*Kernel) checkOptIn(_ context.Context, p *proposal) error {
	var optedIn bool
	if p.optIn, optedIn = p.bundle.OptIn(p.row.Name, p.component()); !optedIn {
		return refusal.New(gatev1.Code_CODE_NOT_OPTED_IN, "the policy doesn't opt in to %s on %s; an operator can add it under mutations", p.row.Name, p.component())
	}
	return nil
}
