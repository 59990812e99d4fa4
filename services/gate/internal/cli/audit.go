package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/store"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read and verify the audit log", a.auditListCommand(), a.auditExportCommand(), a.auditVerifyCommand())
}

// logCommand makes a command that reads the log through the API or, given --dir, from the store.
func (a *app) logCommand(use, short string, run func(context.Context, audit.Source) error) *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: use, Short: short, Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if dir != "" {
				return a.withStore(ctx, dir, func(s *store.Store) error { return run(ctx, s.ListAudit) })
			}
			return a.withClient(func(gate *client.Client) error {
				return run(ctx, func(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
					return gate.Admin.ListAudit(ctx, request)
				})
			})
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "read this install's store, with no gate and no token")
	return command
}

func addFilterFlags(command *cobra.Command, filter *adminv1.AuditFilter) {
	flags := command.Flags()
	flags.StringVar(&filter.Kind, "kind", "", "only records of this kind, such as dispatch")
	flags.StringVar(&filter.Principal, "principal", "", "only this principal's")
	flags.StringVar(&filter.Component, "component", "", "only on this component")
	flags.StringVar(&filter.Tool, "tool", "", "only of this tool")
	flags.StringVar(&filter.Outcome, "outcome", "", "only with this outcome, such as REFUSED")
	flags.StringVar(&filter.ActionId, "action", "", "only of this action")
	command.PreRun = func(*cobra.Command, []string) {
		filter.Outcome = strings.TrimPrefix(strings.ToUpper(filter.GetOutcome()), "OUTCOME_")
	}
}

func (a *app) auditListCommand() *cobra.Command {
	request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{}, NewestFirst: true}
	command := a.logCommand("list", "List the latest records", func(ctx context.Context, read audit.Source) error {
		page, err := read(ctx, request)
		return a.reply(page, err, func() { a.print.Records(page.GetRecords()) })
	})
	addFilterFlags(command, request.GetFilter())
	command.Flags().Uint32Var(&request.Limit, "limit", 50, "how many; for more than a few thousand, use export")
	command.Flags().Int64Var(&request.PastSeq, "before", 0, "only records before this one")
	return command
}

func (a *app) auditExportCommand() *cobra.Command {
	request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{}, Limit: audit.MaxPage, WithEvidence: true}
	command := a.logCommand("export", "Write the log with its evidence as JSON Lines, oldest first", func(ctx context.Context, read audit.Source) error {
		for page, err := range read.Pages(ctx, request) {
			if err != nil {
				return err
			}
			for _, record := range page.GetRecords() {
				if err := a.print.JSON(record, false); err != nil {
					return err
				}
			}
		}
		return nil
	})
	addFilterFlags(command, request.GetFilter())
	command.Flags().Int64Var(&request.PastSeq, "after", 0, "only records after this one")
	return command
}

func (a *app) auditVerifyCommand() *cobra.Command {
	return a.logCommand("verify", "Recompute the hash chain, and name the first place where it breaks", func(ctx context.Context, read audit.Source) error {
		head, err := audit.Verify(ctx, read)
		return a.reply(head, err, func() {
			a.print.Say("The audit log is whole: %d records, ending in %s.", head.GetSeq(), head.GetHash())
		})
	})
}
