package accessor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

const describeTimeout = 5 * time.Second

// agreedLink returns the link to a component's adapter, provided that the
// adapter classifies the tool as the gate does.
func (a *Accessor) agreedLink(ctx context.Context, component *adminv1.Component, row tool.Row) (*link, error) {
	l, err := a.links.to(a.store.Control(), component)
	if err != nil {
		return nil, unusable(err)
	}
	described := l.described.Load()
	if described == nil {
		if described, err = a.describe(ctx, l, component); err != nil {
			return nil, unusable(err)
		}
	}
	if !agree(described, row) {
		return nil, refusal.New(gatev1.Code_CODE_TOOL_DISABLED,
			"%s is disabled on %s, because the gate and the adapter classify it differently; an operator must upgrade one of them", row.Name, component.GetName())
	}
	return l, nil
}

func (a *Accessor) describe(ctx context.Context, l *link, component *adminv1.Component) (*adapterv1.DescribeResponse, error) {
	described, err := call(ctx, describeTimeout, service+"Describe", l.client.Describe, &adapterv1.DescribeRequest{})
	if err != nil {
		return nil, err
	}
	if disabled := disagreements(described, component); l.described.Swap(described) == nil && disabled != nil {
		a.links.log.ErrorContext(ctx, "tools are disabled: the adapter classifies them differently",
			"adapter", component.GetAdapterIdentity(), "adapter_version", described.GetVersion(), "tools", disabled)
	}
	return described, nil
}

func agree(described *adapterv1.DescribeResponse, row tool.Row) bool {
	return described.GetTools()[row.Name] == row.Effect.Proto()
}

func disagreements(described *adapterv1.DescribeResponse, component *adminv1.Component) (tools []string) {
	for _, row := range table.Rows() {
		if row.System == component.GetSystem() && !agree(described, row) {
			tools = append(tools, row.Name)
		}
	}
	return tools
}

// Statuses asks each adapter once how its components are. It asks all at the
// same time, so dead ones cost one time-out.
func (a *Accessor) Statuses(ctx context.Context, components []*adminv1.Component) []*adminv1.ComponentStatus {
	statuses, served := make([]*adminv1.ComponentStatus, len(components)), map[*link][]int{}
	for i, component := range components {
		if l, err := a.links.to(a.store.Control(), component); err != nil {
			statuses[i] = a.status(component, nil, err)
		} else {
			served[l] = append(served[l], i)
		}
	}
	var asking sync.WaitGroup
	for l, positions := range served {
		asking.Go(func() {
			described, err := a.describe(ctx, l, components[positions[0]])
			for _, i := range positions {
				statuses[i] = a.status(components[i], described, err)
			}
		})
	}
	asking.Wait()
	return statuses
}

func (a *Accessor) status(component *adminv1.Component, described *adapterv1.DescribeResponse, err error) *adminv1.ComponentStatus {
	out := &adminv1.ComponentStatus{Component: component, Zone: a.policy.Bundle().Zone(component.GetName()).Name}
	out.AdapterFloorUp = described.GetFloorUp()
	served := slices.IndexFunc(described.GetComponents(), func(c *adapterv1.Component) bool { return c.GetName() == component.GetName() })
	if served >= 0 {
		out.Leases = described.GetComponents()[served].GetLeases()
	}
	switch {
	case err != nil:
		out.Problem = "its adapter can't be reached: " + status.Convert(err).Message()
		return out
	case served < 0:
		out.Problem = "its adapter no longer serves it"
	case !component.GetPromoted():
		out.Problem = "it is not promoted"
	case out.GetZone() == "":
		out.Problem = "it lies in no zone of the policy"
	}
	out.DisabledTools = disagreements(described, component)
	return out
}

// Discover asks the adapter at an address which components it serves. With no
// identity given, it accepts any adapter of the CA, and reports which it was.
func (a *Accessor) Discover(ctx context.Context, identity string, addresses []string) ([]*adminv1.Component, error) {
	l, err := a.links.dial(identity, addresses)
	if err != nil {
		return nil, err
	}
	defer l.conn.Close() //nolint:errcheck // nothing was written
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var server peer.Peer
	described, err := l.client.Describe(ctx, &adapterv1.DescribeRequest{}, grpc.Peer(&server))
	if err != nil {
		return nil, fmt.Errorf("no adapter answers at %v: %s", addresses, status.Convert(err).Message())
	}
	var components []*adminv1.Component
	for _, c := range described.GetComponents() {
		components = append(components, &adminv1.Component{
			Name: c.GetName(), System: described.GetSystem(), Addresses: addresses, CredentialReferences: c.GetCredentialReferences(),
			AdapterIdentity: mtls.Identity(server.AuthInfo.(credentials.TLSInfo).State),
		})
	}
	return components, nil
}
