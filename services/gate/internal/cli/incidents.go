package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/client"
)

type incidentResponse interface {
	proto.Message
	GetIncident() *adminv1.Incident
}

func (a *app) incidentCommand() *cobra.Command {
	var (
		id, reason string
		zones      []string
		vacate     bool
	)
	moved := func(done incidentResponse, err error) error {
		return a.reply(done, err, func() { a.print.Incidents(done.GetIncident()) })
	}
	var declare *cobra.Command
	declare = a.remote("declare", "Take command: only you and your sessions can make changes", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		if err := noEmptyLists(declare, "zone"); err != nil {
			return err
		}
		return moved(gate.Admin.DeclareIncident(ctx, &adminv1.DeclareIncidentRequest{Zones: zones, Reason: reason}))
	})
	status := a.remote("status", "Show the incidents and their captains", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		listed, err := gate.Admin.ListIncidents(ctx, &adminv1.ListIncidentsRequest{})
		return a.reply(listed, err, func() {
			if a.print.Incidents(listed.GetIncidents()...); len(listed.GetIncidents()) == 0 {
				a.print.Say("No incident is declared.")
			}
		})
	})
	attach := a.remote("attach SESSION", "Let someone else's session make changes", takes(1, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		return moved(gate.Admin.AttachSession(ctx, &adminv1.AttachSessionRequest{IncidentId: id, SessionId: args[0]}))
	})
	transfer := a.remote("transfer user:NAME|--vacate", "Offer the captain's seat to someone, or leave it", takes(0, 1), func(ctx context.Context, gate *client.Client, args []string) error {
		return moved(gate.Admin.TransferIncident(ctx, &adminv1.TransferIncidentRequest{IncidentId: id, To: strings.Join(args, ""), Vacate: vacate, Reason: reason}))
	})
	accept := a.remote("accept", "Take a seat that is offered to you, or empty", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		return moved(gate.Admin.AcceptIncident(ctx, &adminv1.AcceptIncidentRequest{IncidentId: id}))
	})
	resolve := a.remote("resolve", "End an incident", takes(0, 0), func(ctx context.Context, gate *client.Client, _ []string) error {
		done, err := gate.Admin.ResolveIncident(ctx, &adminv1.ResolveIncidentRequest{IncidentId: id, Reason: reason})
		return a.reply(done, err, func() { a.print.Say("Resolved incident %s.", done.GetIncident().GetName()) })
	})
	declare.Flags().StringSliceVar(&zones, "zone", nil, "only these zones (default: all)")
	transfer.Flags().BoolVar(&vacate, "vacate", false, "leave the seat empty, which refuses every change")
	for _, command := range []*cobra.Command{attach, transfer, accept, resolve} {
		command.Flags().StringVar(&id, "incident", "", "which one, if several are declared")
	}
	for _, command := range []*cobra.Command{declare, transfer, resolve} {
		command.Flags().StringVar(&reason, "reason", "", "why, for the log")
	}
	return group("incident", "Put one person in command of changes", declare, status, attach, transfer, accept, resolve)
}
