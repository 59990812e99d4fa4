// Package accessor is the only code that holds a connection to an adapter.
//
// It trusts nothing that the layers above concluded: on every access it checks
// the floor and the caller's roles again, and it makes no change before that
// change's record is durable. It doesn't trust adapters either: each call has
// a deadline, and each reply is checked.
package accessor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Store is what the accessor needs of the store.
type Store interface {
	Control() *control.State
	Append(*audit.Record) store.Pending
	Commit(store.Change) error
}

// Accessor is safe for concurrent use.
type Accessor struct {
	floor   floor.Floor
	brake   *halt.Brake
	policy  *policy.Active
	store   Store
	timeout time.Duration
	links   links
}

// New returns an accessor that gives an adapter timeout to answer each call.
func New(writeFloor floor.Floor, brake *halt.Brake, active *policy.Active, s Store, keys *mtls.Keys, timeout time.Duration, log *slog.Logger) *Accessor {
	closed := make(chan struct{})
	return &Accessor{writeFloor, brake, active, s, timeout, links{
		keys: keys, log: log, linger: 2 * timeout, open: map[string]*link{}, closed: closed, workers: process.NewWorkers(closed),
	}}
}

// Access is a principal's use of a tool on a component.
type Access struct {
	Who                       identity.Principal
	Component, Tool, ArgsJSON string
	// Namespaces are those that the access is known to touch.
	Namespaces []string
	// Undo means that the arguments come from a receipt.
	Undo bool
}

func (a Access) as(effect tool.Effect) halt.Call {
	return halt.CallBy(a.Who, a.Component, effect)
}

// admit guards every access. It classifies the tool for itself.
func (a *Accessor) admit(ctx context.Context, access Access, effect tool.Effect) (*link, *adapterv1.Call, error) {
	row, known := table.Lookup(access.Tool)
	if !known || row.Effect != effect {
		return nil, nil, refusal.New(gatev1.Code_CODE_UNKNOWN_TOOL, "%s is not a %s tool", audit.Name(access.Tool), effect)
	}
	if effect == tool.Mutate && a.floor.Up() {
		return nil, nil, refusal.New(gatev1.Code_CODE_WRITE_FLOOR, "the write floor is %s", a.floor)
	}
	grants := a.policy.Bundle().Grants
	scope, err := Granted(grants, access, row)
	component := a.store.Control().Components[access.Component]
	if err != nil || !component.GetPromoted() {
		return nil, nil, notGranted(access)
	}
	call := &adapterv1.Call{Component: access.Component, Tool: row.Name, ArgsJson: access.ArgsJSON, Scope: scope, Undo: access.Undo}
	if shownBy, ok := table.Lookup(row.ShownBy); ok {
		call.ReadScope = grants.Scope(access.Who, access.Component, shownBy)
	}
	l, err := a.agreedLink(ctx, component, row)
	return l, call, err
}

// Granted is the role decision by itself. It returns the caller's scope.
func Granted(grants *policy.Grants, access Access, row tool.Row) (glob.Set, error) {
	scope := grants.Scope(access.Who, access.Component, row)
	if len(scope) == 0 || slices.ContainsFunc(access.Namespaces, func(namespace string) bool { return !scope.Match(namespace) }) {
		return nil, notGranted(access)
	}
	return scope, nil
}

func notGranted(access Access) error {
	if who := access.Who; who.Session != nil {
		return refusal.New(gatev1.Code_CODE_NOT_GRANTED, "%s on %s needs a role of %s, a role of %s and the session's scope, and one of them is missing",
			access.Tool, access.Component, who.Name, who.Originator())
	}
	return refusal.New(gatev1.Code_CODE_NOT_GRANTED, "no role of %s grants %s on %s; ask an operator for one", access.Who.Name, access.Tool, access.Component)
}

// Check makes the role decision, and touches no managed system.
func (a *Accessor) Check(ctx context.Context, access Access, effect tool.Effect) error {
	_, _, err := a.admit(ctx, access, effect)
	return err
}

// Resolve has the adapter spell out a call's arguments.
func (a *Accessor) Resolve(ctx context.Context, access Access, effect tool.Effect) (*adapterv1.ResolveResponse, error) {
	l, call, err := a.admit(ctx, access, effect)
	if err != nil {
		return nil, err
	}
	return ask(ctx, a.timeout, service+"Resolve", l.client.Resolve, &adapterv1.ResolveRequest{Call: call})
}

// Read runs a Read tool. Its record is written while the adapter works, and the
// answer waits for it unless the store is down.
func (a *Accessor) Read(ctx context.Context, access Access, record *audit.Record) (*adapterv1.ReadResponse, error) {
	l, call, err := a.admit(ctx, access, tool.Read)
	if err != nil {
		return nil, err
	}
	pending := a.store.Append(record)
	stoppable, release := a.brake.Cancelling(ctx, access.as(tool.Read))
	defer release()
	reply, err := ask(stoppable, a.timeout, service+"Read", l.client.Read, &adapterv1.ReadRequest{Call: call})
	pending.Wait(ctx)
	if err == nil && !validJSON(reply.GetResultJson()) {
		return nil, unusable(errors.New("the result is not JSON"))
	}
	return reply, err
}

// Preview asks what a change would do. The decision that follows records it.
func (a *Accessor) Preview(ctx context.Context, access Access) (*adapterv1.Preview, error) {
	l, call, err := a.admit(ctx, access, tool.Mutate)
	if err != nil {
		return nil, err
	}
	ctx, release := a.brake.Cancelling(ctx, access.as(tool.Mutate))
	defer release()
	reply, err := ask(ctx, a.timeout, service+"Preview", l.client.Preview, &adapterv1.PreviewRequest{Call: call})
	if err != nil {
		return nil, err
	}
	p := reply.GetPreview()
	if len(p.GetTargets()) == 0 || p.GetStateDigest() == "" || !validJSON(p.GetBeforeJson()) || !validJSON(p.GetFactsJson()) ||
		p.GetAfterJson() != "" && !validJSON(p.GetAfterJson()) {
		return nil, unusable(errors.New("the preview lacks targets, a digest, state or facts"))
	}
	return p, nil
}

// Observe reads the state after a dispatched action. It runs as the gate
// itself, with no role check, so that nothing can prevent a receipt.
func (a *Accessor) Observe(ctx context.Context, action *gatev1.Action, resultJSON string) (*adapterv1.ObserveResponse, error) {
	l, err := a.links.to(a.store.Control(), a.store.Control().Components[action.GetComponent()])
	if err != nil {
		return nil, unusable(err)
	}
	reply, err := ask(ctx, a.timeout, service+"Observe", l.client.Observe, &adapterv1.ObserveRequest{
		Call:       &adapterv1.Call{Component: action.GetComponent(), Tool: action.GetTool(), ArgsJson: action.GetArgsJson(), ActionId: action.GetId(), Undo: action.GetUndoOf() != ""},
		BeforeJson: action.GetPreview().GetBeforeJson(),
		ResultJson: resultJSON,
	})
	if err == nil && !validJSON(reply.GetStateJson()) {
		return nil, unusable(errors.New("the observed state is not JSON"))
	}
	return reply, err
}

func validJSON(text string) bool { return jsontext.Value(text).IsValid() }
