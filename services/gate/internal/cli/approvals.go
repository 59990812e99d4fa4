package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (a *app) approvalsCommand() *cobra.Command {
	waiting := &adminv1.ListActionsRequest{States: []gatev1.ActionState{ledger.AwaitingApproval}}
	return group("approvals", "Decide on changes that wait for a person",
		a.listActionsCommand("changes awaiting approval", waiting), a.showActionCommand(), a.approveCommand(), a.rejectCommand())
}

func (a *app) approveCommand() *cobra.Command {
	var (
		yes    bool
		digest string
	)
	command := a.remote("approve ID", "Show a change, ask, and approve it", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		found, err := gate.Admin.GetAction(ctx, &adminv1.GetActionRequest{ActionId: args[0]})
		if err != nil {
			return err
		}
		// For one that no longer waits there is nothing to ask, and the gate says why.
		if action := found.GetAction(); !yes && ledger.Waiting(action) {
			if err := a.confirm(action); err != nil {
				return err
			}
		}
		done, err := gate.Admin.Approve(ctx, &adminv1.ApproveRequest{ActionId: args[0], Digest: cmp.Or(digest, found.GetAction().GetDigest())})
		return a.reply(done, err, func() { a.sayApproved(done.GetAction()) })
	})
	command.Flags().BoolVarP(&yes, "yes", "y", false, "approve without showing or asking")
	command.Flags().StringVar(&digest, "digest", "", "approve only if the action has this digest, as you saw it elsewhere")
	return command
}

func (a *app) confirm(action *gatev1.Action) error {
	screen := a.print
	if a.output == "json" {
		screen = show.New(a.stderr)
	}
	screen.Action(action)
	screen.Question(action)
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	said, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(said))) {
		return errors.New("not approved; the action still waits")
	}
	return nil
}

func (a *app) sayApproved(action *gatev1.Action) {
	a.print.Say("Approved %s: %s.", action.GetId(), action.GetPreview().GetSummary())
	switch {
	case action.GetState() != ledger.Approved:
		a.print.Say("It has %d of the %d approvals that it needs.", len(action.GetApprovals()), action.GetApproversNeeded())
	case action.GetRunWhenApproved():
		a.print.Say("The gate runs it now. For the receipt: interlock actions show %s", action.GetId())
	default:
		a.print.Say("%s can run it once, until %s.", action.GetPrincipal(), show.Time(action.GetDeadline()))
	}
}

func (a *app) rejectCommand() *cobra.Command {
	var reason string
	command := a.remote("reject ID", "Refuse a change that has not run yet", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		done, err := gate.Admin.Reject(ctx, &adminv1.RejectRequest{ActionId: args[0], Reason: reason})
		return a.reply(done, err, func() { a.print.Say("Rejected %s.", args[0]) })
	})
	command.Flags().StringVar(&reason, "reason", "", "why, for the proposer and the log")
	return command
}
