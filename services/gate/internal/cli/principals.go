package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/show"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// localActor is recorded for what someone does straight on the store.
const localActor = "system:local"

func (a *app) principalCommand() *cobra.Command {
	list := a.remote("list", "List principals and their tokens", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		listed, err := gate.Admin.ListPrincipals(ctx, &adminv1.ListPrincipalsRequest{})
		return a.reply(listed, err, func() { a.print.Principals(listed.GetPrincipals()) })
	})
	revoke := a.remote("revoke PRINCIPAL [TOKEN_ID]", "Revoke one of a principal's tokens, or all", takes(1, 2), func(ctx context.Context, gate *client.Client, args []string) error {
		request := &adminv1.RevokeTokensRequest{Principal: args[0]}
		if len(args) == 2 {
			request.TokenId = args[1]
		}
		done, err := gate.Admin.RevokeTokens(ctx, request)
		return a.reply(done, err, func() { a.print.Say("Revoked these tokens of %s: %v", args[0], done.GetTokenIds()) })
	})
	revoke.Long = revoke.Short + ".\n\nRevoking all also bars sign-in through a provider, an issuer or a CA, until `interlock principal readmit`."
	readmit := a.remote("readmit PRINCIPAL", "Let a revoked principal sign in through a provider, an issuer or a CA again", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		done, err := gate.Admin.ReadmitPrincipal(ctx, &adminv1.ReadmitPrincipalRequest{Principal: args[0]})
		return a.reply(done, err, func() { a.print.Say("%s can sign in again.", args[0]) })
	})
	return group("principal", "Issue and revoke tokens", list, a.addPrincipalCommand(), revoke, readmit)
}

func (a *app) addPrincipalCommand() *cobra.Command {
	var (
		request adminv1.IssueTokenRequest
		life    time.Duration
		dir     string
	)
	command := &cobra.Command{
		Use: "add agent:NAME|user:NAME", Short: "Print a new token for a principal, new or known", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx := command.Context()
			request.Principal, request.Life = args[0], durationpb.New(life)
			var issued *adminv1.IssueTokenResponse
			if dir != "" {
				err = a.withStore(ctx, dir, func(s *store.Store) (err error) {
					issued, err = identity.IssueToken(ctx, s, localActor, &request)
					return err
				})
			} else {
				err = a.withClient(func(gate *client.Client) (err error) {
					issued, err = gate.Admin.IssueToken(ctx, &request)
					return err
				})
			}
			return a.reply(issued, err, func() {
				// The secret alone goes to standard output, so that it can be sent to a file.
				fmt.Fprintf(a.stderr, "Token %s for %s, shown this once, lasts until %s.\n", issued.GetToken().GetId(), args[0], show.Time(issued.GetToken().GetExpires()))
				a.print.Say("%s", issued.GetSecret())
			})
		},
	}
	command.Flags().StringSliceVar(&request.Groups, "group", nil, "replace the principal's groups")
	command.Flags().DurationVar(&life, "life", identity.DefaultTokenLife, "how long the token lasts")
	command.Flags().StringVar(&dir, "dir", "", "write to this install's store, for when no admin has a token left")
	return command
}
