package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) sessionCommand() *cobra.Command {
	list := a.remote("list", "List open sessions", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		listed, err := gate.Admin.ListSessions(ctx, &adminv1.ListSessionsRequest{})
		return a.reply(listed, err, func() { a.print.Sessions(listed.GetSessions()) })
	})
	end := a.remote("close ID", "End a session, and with it its token", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		done, err := gate.Admin.CloseSession(ctx, &adminv1.CloseSessionRequest{SessionId: args[0]})
		return a.reply(done, err, func() { a.print.Say("Closed session %s.", args[0]) })
	})
	return group("session", "Let an agent work for you, within bounds", a.openSessionCommand(), list, end)
}

func (a *app) openSessionCommand() *cobra.Command {
	var life time.Duration
	request := &adminv1.OpenSessionRequest{Scope: &adminv1.SessionScope{}}
	var command *cobra.Command
	command = a.remote("open agent:NAME", "Print a token that can do only what you, the agent and the scope all allow", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		if err := noEmptyLists(command, "tool", "component", "namespace"); err != nil {
			return err
		}
		request.Agent, request.Life = args[0], durationpb.New(life)
		opened, err := gate.Admin.OpenSession(ctx, request)
		return a.reply(opened, err, func() {
			session := opened.GetSession()
			fmt.Fprintf(a.stderr, "Opened session %s until %s. Give the agent this token; it isn't shown again.\n", session.GetName(), show.Time(session.GetToken().GetExpires()))
			a.print.Say("%s", opened.GetSecret())
		})
	})
	flags := command.Flags()
	flags.StringSliceVar(&request.Scope.Tools, "tool", nil, "only these tools (names or patterns)")
	flags.StringSliceVar(&request.Scope.Components, "component", nil, "only these components")
	flags.StringSliceVar(&request.Scope.Namespaces, "namespace", nil, "only these namespaces")
	flags.BoolVar(&request.Scope.ReadOnly, "read-only", false, "no changes")
	flags.DurationVar(&life, "life", time.Hour, "how long it lasts, up to 168h")
	flags.StringVar(&request.Reason, "reason", "", "what it is for")
	return command
}

// noEmptyLists keeps a variable that a script left unset from meaning "all".
func noEmptyLists(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if values, _ := command.Flags().GetStringSlice(name); command.Flags().Changed(name) && len(values) == 0 {
			return fmt.Errorf("--%s is empty; name one, or leave the flag out for all", name)
		}
	}
	return nil
}
