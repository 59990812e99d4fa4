package cli

import (
	"context"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func (a *app) stopCommand() *cobra.Command {
	request := &adminv1.StopRequest{Scope: &adminv1.StopScope{}}
	command := a.remote("stop", "Refuse and cancel calls until a person re-arms", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		done, err := gate.Admin.Stop(ctx, request)
		return a.reply(done, err, func() {
			a.print.Stops([]*adminv1.Stop{done.GetStop()})
			a.print.Say("To lift it: interlock rearm %s --reason ...", done.GetStop().GetName())
		})
	})
	flags := command.Flags()
	flags.StringVar(&request.Reason, "reason", "", "why, for the log and for those who are stopped")
	flags.BoolVar(&request.Scope.WritesOnly, "writes", false, "stop only changes")
	flags.StringVar(&request.Scope.Principal, "principal", "", "stop only this principal, such as agent:demo")
	flags.StringVar(&request.Scope.Component, "component", "", "stop only calls on this component")
	return command
}

func (a *app) rearmCommand() *cobra.Command {
	var reason string
	command := a.remote("rearm [STOP]", "Lift a stop", takes(0, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		done, err := gate.Admin.Rearm(ctx, &adminv1.RearmRequest{StopId: strings.Join(args, ""), Reason: reason})
		return a.reply(done, err, func() {
			a.print.Say("Lifted stop %s. The requests and approvals that it covered stay void.", done.GetStop().GetName())
			a.print.Stops(done.GetRemaining())
		})
	})
	command.Flags().StringVar(&reason, "reason", "", "why it is safe to go on (required)")
	return command
}

func (a *app) panicCommand() *cobra.Command {
	request := &adminv1.PanicRequest{}
	command := a.remote("panic", "End every replica; they come back unable to change anything", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		done, err := gate.Admin.Panic(ctx, request)
		return a.reply(done, err, func() {
			a.print.Say("The panic is stored. Every replica ends, and boots with the write floor up until `interlock unlock`.")
		})
	})
	command.Flags().StringVar(&request.Reason, "reason", "", "why, for the log")
	return command
}

func (a *app) unlockCommand() *cobra.Command {
	var dir, reason string
	command := &cobra.Command{
		Use: "unlock --dir DIR --reason TEXT", Short: "Clear a panic in the store, for the next boot", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withStore(command.Context(), dir, func(s *store.Store) error {
				marker, err := halt.Unlock(command.Context(), s, localAccount(), reason)
				return a.reply(marker, err, func() {
					a.print.Say("Cleared the panic that %s raised. Running gates stay as they are; restart them with %s=full to allow changes.", marker.GetRaisedBy(), floor.Variable)
				})
			})
		},
	}
	addDirFlag(command, &dir)
	command.Flags().StringVar(&reason, "reason", "", "why it is safe to go on")
	return command
}

// localAccount names, for the log, whoever has opened the store with no token.
func localAccount() string {
	account, err := user.Current()
	if err != nil {
		return "local:unknown"
	}
	return "local:" + account.Username
}
