package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
)

func (a *app) actionsCommand() *cobra.Command {
	return group("actions", "Follow changes from request to receipt",
		a.listActionsCommand("actions", &adminv1.ListActionsRequest{}),
		a.showActionCommand(), a.resumeCommand(), a.undoCommand())
}

func (a *app) listActionsCommand(what string, request *adminv1.ListActionsRequest) *cobra.Command {
	command := a.remote("list", "List "+what+", newest first", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		listed, err := gate.Admin.ListActions(ctx, request)
		return a.reply(listed, err, func() {
			actions := listed.GetActions()
			if a.print.Actions(what, actions); listed.GetMore() {
				a.print.Say("For older ones, add --before %s", actions[len(actions)-1].GetId())
			}
		})
	})
	command.Flags().StringVar(&request.Principal, "principal", "", "only this proposer's")
	command.Flags().StringVar(&request.Component, "component", "", "only on this component")
	command.Flags().StringVar(&request.Before, "before", "", "only those older than this action")
	command.Flags().Uint32Var(&request.Limit, "limit", 50, "how many, up to 1000")
	return command
}

func (a *app) showActionCommand() *cobra.Command {
	return a.remote("show ID", "Show an action with its diff", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		found, err := gate.Admin.GetAction(ctx, &adminv1.GetActionRequest{ActionId: args[0]})
		return a.reply(found, err, func() { a.print.Action(found.GetAction()) })
	})
}

func (a *app) resumeCommand() *cobra.Command {
	var wait time.Duration
	return answering(a.remote("resume ID", "Run your action if it is approved, or say how it stands", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		return a.await(ctx, gate, wait)(gate.Gate.Resume(ctx, &gatev1.ResumeRequest{ActionId: args[0]}))
	}), &wait)
}

func (a *app) undoCommand() *cobra.Command {
	var wait time.Duration
	request := &gatev1.UndoRequest{}
	command := a.remote("undo ID", "Propose to take a verified change back", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		request.ActionId = args[0]
		return a.await(ctx, gate, wait)(gate.Undo(ctx, request))
	})
	proposalFlags{&request.IdempotencyKey, &request.Reason, &request.DryRun, &request.RunWhenApproved, &request.Irreversible}.add(command)
	return answering(command, &wait)
}
