package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/install"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// followPause is the time between looks at a log that has nothing new.
const followPause = 250 * time.Millisecond

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read, verify and retire the audit log",
		a.auditListCommand(), a.auditExportCommand(), a.verifyCommand(), a.checkpointCommand(), a.packCommand(), a.purgeCommand(), a.archiveCommand())
}

// auditLog is the log as the API or the store gives it.
type auditLog struct {
	read audit.Source
	sign func(ctx context.Context, actionID string) (*adminv1.SignCheckpointResponse, error)
}

// logCommand makes a command that reads the log through the API or, given --dir, from the store.
func (a *app) logCommand(use, short string, arguments int, run func(context.Context, auditLog, []string) error) *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use: use, Short: short, Args: takes(arguments, arguments),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if dir != "" {
				return a.withStore(ctx, dir, func(s *store.Store) error { return run(ctx, logIn(s, install.Dir(dir)), args) })
			}
			return a.withClient(func(gate *client.Client) error { return run(ctx, logAt(gate), args) })
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "read this install's store, with no gate and no token")
	return command
}

func logIn(s *store.Store, dir install.Dir) auditLog {
	return auditLog{s.ListAudit, func(ctx context.Context, actionID string) (*adminv1.SignCheckpointResponse, error) {
		settings, err := dir.Config()
		if err != nil {
			return nil, err
		}
		return audit.Sign(ctx, s.ListAudit, settings.Audit.SigningKey, actionID)
	}}
}

func logAt(gate *client.Client) auditLog {
	return auditLog{
		func(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
			return gate.Admin.ListAudit(ctx, request)
		},
		func(ctx context.Context, actionID string) (*adminv1.SignCheckpointResponse, error) {
			return gate.Admin.SignCheckpoint(ctx, &adminv1.SignCheckpointRequest{ActionId: actionID})
		},
	}
}

func addFilterFlags(command *cobra.Command, filter *adminv1.AuditFilter) {
	flags := command.Flags()
	flags.StringVar(&filter.Kind, "kind", "", "only records of this kind, such as dispatch")
	flags.StringVar(&filter.Principal, "principal", "", "only this principal's")
	flags.StringVar(&filter.Originator, "originator", "", "only what came through this person's sessions")
	flags.StringVar(&filter.Component, "component", "", "only on this component")
	flags.StringVar(&filter.Tool, "tool", "", "only of this tool")
	flags.StringVar(&filter.Outcome, "outcome", "", "only with this outcome, such as REFUSED")
	flags.StringVar(&filter.ActionId, "action", "", "only of this action")
	flags.StringVar(&filter.Target, "target", "", "only changes to this NAMESPACE:NAME, namespace or name, and reads with it as an argument")
	flags.Var(momentFlag{&filter.Since}, "since", "only from then on: "+momentForms)
	flags.Var(momentFlag{&filter.Until}, "until", "only before then")
	command.PreRun = func(*cobra.Command, []string) {
		filter.Outcome = strings.TrimPrefix(strings.ToUpper(filter.GetOutcome()), "OUTCOME_")
	}
}

func (a *app) auditListCommand() *cobra.Command {
	request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{}, NewestFirst: true}
	command := a.logCommand("list", "List the latest records", 0, func(ctx context.Context, log auditLog, _ []string) error {
		page, err := log.read(ctx, request)
		return a.reply(page, err, func() { a.print.Records(page.GetRecords()) })
	})
	addFilterFlags(command, request.GetFilter())
	command.Flags().Uint32Var(&request.Limit, "limit", 50, "how many; for more than a few thousand, use export")
	command.Flags().Int64Var(&request.PastSeq, "before", 0, "only records before this one")
	return command
}

func (a *app) auditExportCommand() *cobra.Command {
	var follow bool
	request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{}, Limit: audit.MaxPage, WithEvidence: true}
	command := a.logCommand("export", "Write the log with its evidence as JSON Lines, oldest first", 0, func(ctx context.Context, log auditLog, _ []string) error {
		for failing := false; ; {
			err := a.export(ctx, log.read, request)
			passing := errors.Is(err, store.ErrUnavailable) || status.Code(err) == codes.Unavailable || status.Code(err) == codes.ResourceExhausted
			if !follow || err != nil && !passing {
				return err
			}
			if passing && !failing {
				a.logger().WarnContext(ctx, "the log can't be read; trying on", "error", err)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(followPause):
				failing = passing
			}
		}
	})
	addFilterFlags(command, request.GetFilter())
	command.Flags().Int64Var(&request.PastSeq, "after", 0, "only records after this one")
	command.Flags().BoolVar(&follow, "follow", false, "go on with each new record, through outages too")
	return command
}

// export moves the request past what it has written.
func (a *app) export(ctx context.Context, read audit.Source, request *adminv1.ListAuditRequest) error {
	for page, err := range read.Pages(ctx, request) {
		if err != nil {
			return err
		}
		if archived := page.GetArchived().GetSeq(); 0 < request.GetPastSeq() && request.GetPastSeq() < archived {
			return fmt.Errorf("the records up to %d were archived; take them from the archive, and go on with --after %[1]d", archived)
		}
		for _, record := range page.GetRecords() {
			if err := a.print.JSON(record, false); err != nil {
				return err
			}
			request.PastSeq = record.GetSeq()
		}
		if len(page.GetRecords()) == 0 { // so a filter never searches the same stretch twice
			request.PastSeq = max(request.GetPastSeq(), page.GetHead().GetSeq())
		}
	}
	return a.stdout.Flush()
}
