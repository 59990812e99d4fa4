package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) consoleCommand() *cobra.Command {
	return a.remote("console", "Print a one-time link that signs your browser in to the console", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		link, err := gate.Admin.CreateSignInLink(ctx, &adminv1.CreateSignInLinkRequest{})
		return a.reply(link, err, func() {
			fmt.Fprintf(a.stderr, "This link signs in as you, once, until %s.\n", show.Time(link.GetExpires()))
			a.print.Say("%s", link.GetUrl())
		})
	})
}
