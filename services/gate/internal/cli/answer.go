package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/show"
)

// answering completes a command that ends in [app.await].
func answering(command *cobra.Command, wait *time.Duration) *cobra.Command {
	command.Long = command.Short + ".\n\nThe exit code is 0 for OK and VERIFIED, 2 for REFUSED, 3 for NEEDS_APPROVAL,\n4 for any other outcome, and 1 for an error."
	command.Flags().DurationVar(wait, "wait", 0, "wait for the approval and the receipt; --wait=10m gives up sooner")
	command.Flags().Lookup("wait").NoOptDefVal = "24h"
	return command
}

// await takes the gate's answer, waits as long as asked for its action to end,
// prints the last answer, and returns the exit code for that.
func (a *app) await(ctx context.Context, gate *client.Client, wait time.Duration) func(*gatev1.ProposeResponse, error) error {
	return func(answer *gatev1.ProposeResponse, err error) error {
		if wait > 0 && client.Pending(answer) {
			fmt.Fprintln(a.stderr, show.Line("Waiting for action "+answer.GetActionId()+": "+answer.GetMessage()))
			ctx, cancel := context.WithTimeout(ctx, wait)
			defer cancel()
			answer, err = gate.Wait(ctx, answer)
		}
		if err := a.reply(answer, err, func() { a.print.Answer(answer) }); err != nil {
			return err
		}
		switch answer.GetOutcome() {
		case gatev1.Outcome_OUTCOME_OK, gatev1.Outcome_OUTCOME_VERIFIED:
			return nil
		case gatev1.Outcome_OUTCOME_REFUSED:
			return exitCode(2)
		case gatev1.Outcome_OUTCOME_NEEDS_APPROVAL:
			return exitCode(3)
		default:
			return exitCode(4)
		}
	}
}
