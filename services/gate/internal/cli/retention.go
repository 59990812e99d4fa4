package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/retention"
	"github.com/interlock/interlock/services/gate/internal/show"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func (a *app) purgeCommand() *cobra.Command {
	var (
		before         *timestamppb.Timestamp
		action, reason string
	)
	command := a.remote("purge", "Erase evidence for good; the chain still verifies", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		request := &adminv1.PurgeRequest{Reason: reason, Scope: &adminv1.PurgeRequest_ActionId{ActionId: action}}
		if before != nil {
			request.Scope = &adminv1.PurgeRequest_Before{Before: before}
		}
		total, progress := &adminv1.PurgeResponse{}, show.Progress(a.stderr, "Purging")
		for {
			part, err := gate.Admin.Purge(ctx, request)
			total.Records, total.Actions = total.GetRecords()+part.GetRecords(), total.GetActions()+part.GetActions()
			progress(part.GetCursor().GetPastSeq(), part.GetCursor().GetPurgeSeq())
			if err != nil || part.GetCursor() == nil {
				return a.reply(total, err, func() {
					a.print.Say("Erased the evidence of %d records, and the content of %d actions.", total.GetRecords(), total.GetActions())
				})
			}
			request.Scope = &adminv1.PurgeRequest_Cursor{Cursor: part.GetCursor()}
		}
	})
	command.Flags().Var(momentFlag{&before}, "before", "all evidence from before: "+momentForms)
	command.Flags().StringVar(&action, "action", "", "the evidence of this action")
	command.Flags().StringVar(&reason, "reason", "", "why, for the log (required)")
	command.MarkFlagsOneRequired("before", "action")
	command.MarkFlagsMutuallyExclusive("before", "action")
	return command
}

func (a *app) archiveCommand() *cobra.Command {
	var (
		before *timestamppb.Timestamp
		dir    string
	)
	command := &cobra.Command{
		Use: "archive FILE --dir DIR --before WHEN", Short: "Move the oldest records out of the store, into a new file", Args: takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := process.Start(command.Context())
			defer stop()
			return a.withStore(ctx, dir, func(s *store.Store) error {
				after, through, err := retention.Archive(ctx, s, localAccount(), before.AsTime(), args[0],
					func(doing string) func(done, total int64) { return show.Progress(a.stderr, doing) })
				return a.reply(through, err, func() { a.print.Say("Moved records %d to %d into %s.", after+1, through.GetSeq(), args[0]) })
			})
		},
	}
	addDirFlag(command, &dir)
	command.Flags().Var(momentFlag{&before}, "before", momentForms)
	cobra.CheckErr(command.MarkFlagRequired("before"))
	return command
}
