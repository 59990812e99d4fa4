package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
)

func (a *app) componentCommand() *cobra.Command {
	return group("component", "Register the systems behind the gate",
		a.remote("list", "List components", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
			listed, err := gate.Admin.ListComponents(ctx, &adminv1.ListComponentsRequest{})
			return a.reply(listed, err, func() { a.print.Components(listed.GetComponents()) })
		}),
		a.remote("show NAME", "Show a component", takes(1, 1), a.showComponent),
		a.remote("register NAME HOST:PORT...", "Record where a component's adapter is", takes(2, math.MaxInt), func(ctx context.Context, gate *client.Client, args []string) error {
			done, err := gate.Admin.RegisterComponent(ctx, &adminv1.RegisterComponentRequest{Name: args[0], Addresses: args[1:]})
			return a.reply(done, err, func() {
				if a.print.Say("Registered %s, served by %s.", args[0], done.GetComponent().GetAdapterIdentity()); !done.GetComponent().GetPromoted() {
					a.print.Say("It takes calls after: interlock component promote %s", args[0])
				}
			})
		}),
		a.remote("promote NAME", "Open a component to calls", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
			done, err := gate.Admin.PromoteComponent(ctx, &adminv1.PromoteComponentRequest{Name: args[0]})
			return a.reply(done, err, func() { a.print.Say("Promoted %s.", args[0]) })
		}),
		a.remote("demote NAME", "Close a component to calls", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
			done, err := gate.Admin.DemoteComponent(ctx, &adminv1.DemoteComponentRequest{Name: args[0]})
			return a.reply(done, err, func() { a.print.Say("Demoted %s.", args[0]) })
		}),
		a.remote("remove NAME", "Forget a component", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
			done, err := gate.Admin.RemoveComponent(ctx, &adminv1.RemoveComponentRequest{Name: args[0]})
			return a.reply(done, err, func() { a.print.Say("Removed %s.", args[0]) })
		}),
	)
}

func (a *app) showComponent(ctx context.Context, gate *client.Client, args []string) error {
	listed, err := gate.Admin.ListComponents(ctx, &adminv1.ListComponentsRequest{})
	if err != nil {
		return err
	}
	for _, status := range listed.GetComponents() {
		if status.GetComponent().GetName() == args[0] {
			return a.reply(status, nil, func() { a.print.Component(status) })
		}
	}
	return fmt.Errorf("no component %s is registered", args[0])
}
