package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/client"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/pipeline"
	"github.com/interlock/interlock/services/gate/internal/review"
)

// pastCalls says which records to read, from an export or else from the gate.
type pastCalls struct {
	file    string
	request adminv1.ListAuditRequest
}

func (p *pastCalls) addFlags(command *cobra.Command) *cobra.Command {
	p.request.Filter = &adminv1.AuditFilter{}
	command.Flags().StringVar(&p.file, "from", "", "a file that audit export wrote (default: ask the gate)")
	command.Flags().Var(momentFlag{&p.request.Filter.Since}, "since", "only from then on: "+momentForms)
	return command
}

func (r *reviewer) overRecords(ctx context.Context, p *pastCalls, use func(review.Records) (review.Report, error)) (report review.Report, err error) {
	if p.file != "" {
		return use(func(yield func(*audit.Record, error) bool) {
			for record, err := range audit.File(p.file)(ctx, "", 0) {
				if (err != nil || !record.GetTime().AsTime().Before(p.request.GetFilter().GetSince().AsTime())) && !yield(record, err) {
					return
				}
			}
		})
	}
	p.request.Limit, p.request.WithEvidence = 2000, true
	err = r.withClient(func(gate *client.Client) (err error) {
		report, err = use(func(yield func(*audit.Record, error) bool) {
			for page, err := range logAt(gate).read.Pages(ctx, &p.request) {
				if err != nil {
					yield(nil, err)
				}
				for _, record := range page.GetRecords() {
					if !yield(record, nil) {
						return
					}
				}
			}
		})
		return err
	})
	return report, err
}

func (r *reviewer) replayCommand() *cobra.Command {
	var calls pastCalls
	return calls.addFlags(r.canFailOnWidening(r.reporting("replay POLICY", "Judge recorded calls by it, and show what would have differed", takes(1, 1),
		func(ctx context.Context, l loaded, _ []string) (review.Report, error) {
			return r.overRecords(ctx, &calls, func(records review.Records) (review.Report, error) { return review.Replay(ctx, l.Bundle, records) })
		})))
}

func (r *reviewer) shadowCommand() *cobra.Command {
	var calls pastCalls
	return calls.addFlags(&cobra.Command{
		Use: "shadow", Short: "Show what shadow rules would have refused", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return r.report(r.overRecords(command.Context(), &calls, review.Shadow))
		},
	})
}

func (r *reviewer) explainCommand() *cobra.Command {
	var (
		calls pastCalls
		seq   int64
		c     = pipeline.Case{Request: &gatev1.ProposeRequest{}}
	)
	command := r.reporting("explain POLICY (PRINCIPAL COMPONENT TOOL [JSON|@FILE|-] | --record N)", "Show each layer's and rule's verdict on a call", takes(1, 5),
		func(ctx context.Context, l loaded, args []string) (_ review.Report, err error) {
			switch {
			case seq > 0 && len(args) == 0:
				calls.request.PastSeq = seq - 1
				return r.overRecords(ctx, &calls, func(records review.Records) (review.Report, error) { return explainRecord(ctx, l, records, seq) })
			case seq != 0 || len(args) < 3:
				return review.Report{}, errors.New("give either a principal, a component and a tool, or --record")
			case len(args) == 4:
				c.Request.ArgsJson, err = r.readArguments(args[3])
			}
			c.Who.Name, c.Request.Component, c.Request.Tool, c.Now = args[0], args[1], args[2], time.Now()
			return review.Explain(ctx, l.Bundle, c), errors.Join(err, identity.CheckName(args[0], "agent", "user", "system"))
		})
	command.Flags().Int64Var(&seq, "record", 0, "the number of a record in the log")
	command.Flags().StringSliceVar(&c.Who.Groups, "group", nil, "the principal's groups")
	command.Flags().StringVar(&c.Request.Reason, "reason", "", "the call's reason")
	return calls.addFlags(command)
}

func explainRecord(ctx context.Context, l loaded, records review.Records, seq int64) (review.Report, error) {
	for record, err := range records {
		if err == nil && record.GetSeq() < seq {
			continue
		}
		var past *pipeline.Past
		if err == nil && record.GetSeq() == seq {
			past, err = pipeline.ReadPast(record)
		}
		if err != nil {
			return review.Report{}, err
		}
		if past != nil {
			return review.ExplainPast(ctx, l.Bundle, past), nil
		}
		break
	}
	return review.Report{}, fmt.Errorf("there is no record %d of a read, a dry run, a request, a refusal, or a dispatch with no approval", seq)
}
