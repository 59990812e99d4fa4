// Package registry keeps the list of components. A component is registered,
// which records where its adapter is, and then promoted, which opens it to calls.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// Store is where components are kept.
type Store interface {
	Control() *control.State
	Govern(context.Context, func(*control.State) (control.Edit, error)) error
}

// Registry changes the list of components, and records each change.
type Registry struct {
	Store    Store
	Accessor *accessor.Accessor
}

// Register records a component that the adapter at the addresses serves. It
// stays promoted only if nothing but its addresses changed.
func (r Registry) Register(ctx context.Context, by, name string, addresses []string) (*adminv1.Component, error) {
	if len(addresses) == 0 {
		return nil, errors.New("give the adapter's address")
	}
	for _, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, fmt.Errorf("%s must be host:port", audit.Name(address))
		}
	}
	found, err := r.find(ctx, name, "", addresses)
	if err != nil {
		return nil, err
	}
	return r.register(ctx, by, found)
}

func (r Registry) find(ctx context.Context, name, identity string, addresses []string) (*adminv1.Component, error) {
	served, err := r.Accessor.Discover(ctx, identity, addresses)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, component := range served {
		if component.GetName() == name {
			return component, nil
		}
		names = append(names, component.GetName())
	}
	return nil, fmt.Errorf("that adapter has no component %s; it serves %v", audit.Name(name), names)
}

func (r Registry) register(ctx context.Context, by string, c *adminv1.Component) (*adminv1.Component, error) {
	if !adapterconfig.NamePattern.MatchString(c.GetName()) {
		return nil, fmt.Errorf("a component's name is %s", adapterconfig.NameRule)
	}
	return c, r.Store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		old := state.Components[c.GetName()]
		c.RegisteredBy, c.DemotedBy = by, old.GetDemotedBy()
		c.Promoted = old.GetPromoted() && old.GetSystem() == c.GetSystem() && old.GetAdapterIdentity() == c.GetAdapterIdentity() &&
			slices.Equal(old.GetCredentialReferences(), c.GetCredentialReferences())
		if proto.Equal(old, c) {
			return control.Edit{}, nil
		}
		return control.Edit{Record: record("component.register", by, c), Put: []proto.Message{c}}, nil
	})
}

// Promote opens a component to calls. It asks the adapter afresh which
// credentials the component uses, and refuses one that another claims: sharing
// it would let a grant on one component reach the other.
func (r Registry) Promote(ctx context.Context, by, name string) (*adminv1.Component, error) {
	registered := r.Store.Control().Components[name]
	if registered == nil {
		return nil, notRegistered(name)
	}
	found, err := r.find(ctx, name, registered.GetAdapterIdentity(), registered.GetAddresses())
	if err != nil {
		return nil, err
	}
	return r.promote(ctx, by, found)
}

func (r Registry) promote(ctx context.Context, by string, found *adminv1.Component) (*adminv1.Component, error) {
	return r.edit(ctx, "component.promote", by, found.GetName(), func(state *control.State, c *adminv1.Component) error {
		if c.GetAdapterIdentity() != found.GetAdapterIdentity() {
			return fmt.Errorf("%s was registered anew meanwhile", c.GetName())
		}
		c.Promoted, c.DemotedBy, c.CredentialReferences = true, "", found.GetCredentialReferences()
		for _, other := range state.Components {
			for _, reference := range other.GetCredentialReferences() {
				if other.GetPromoted() && other.GetName() != c.GetName() && slices.Contains(c.GetCredentialReferences(), reference) {
					return fmt.Errorf("%s can't be promoted: %s already claims the credential %s; give each its own, or remove the other", c.GetName(), other.GetName(), reference)
				}
			}
		}
		return nil
	})
}

// Demote closes a component to calls.
func (r Registry) Demote(ctx context.Context, by, name string) (*adminv1.Component, error) {
	return r.edit(ctx, "component.demote", by, name, func(_ *control.State, c *adminv1.Component) error {
		c.Promoted, c.DemotedBy = false, by
		return nil
	})
}

// Remove forgets a component.
func (r Registry) Remove(ctx context.Context, by, name string) error {
	return r.Store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		c := state.Components[name]
		if c == nil {
			return control.Edit{}, notRegistered(name)
		}
		return control.Edit{Record: record("component.remove", by, c), Remove: []proto.Message{c}}, nil
	})
}

// Adopt registers and promotes every component of an adapter that `interlock
// up` runs, except those that an admin demoted.
func (r Registry) Adopt(ctx context.Context, identity, address string) error {
	const by = "system:up"
	served, err := r.Accessor.Discover(ctx, identity, []string{address})
	errs := []error{err}
	for _, found := range served {
		c, err := r.register(ctx, by, found)
		if err == nil && !c.GetPromoted() && c.GetDemotedBy() == "" {
			_, err = r.promote(ctx, by, c)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (r Registry) edit(ctx context.Context, kind, by, name string, change func(*control.State, *adminv1.Component) error) (c *adminv1.Component, err error) {
	err = r.Store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		if c = proto.CloneOf(state.Components[name]); c == nil {
			return control.Edit{}, notRegistered(name)
		}
		err := change(state, c)
		return control.Edit{Record: record(kind, by, c), Put: []proto.Message{c}}, err
	})
	return c, err
}

func record(kind, by string, c *adminv1.Component) *audit.Record {
	r := audit.Event(kind, by, audit.Fields{
		"system": c.GetSystem(), "adapter": c.GetAdapterIdentity(), "addresses": c.GetAddresses(), "credentials": c.GetCredentialReferences(),
	})
	r.Component = c.GetName()
	return r
}

func notRegistered(name string) error {
	return fmt.Errorf("no component %s is registered", audit.Name(name))
}
