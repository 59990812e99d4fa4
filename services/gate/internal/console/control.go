package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

func (c *console) stop(ctx context.Context, r *http.Request) (string, error) {
	_, err := c.admin.Stop(ctx, &adminv1.StopRequest{Scope: &adminv1.StopScope{WritesOnly: r.PostFormValue("only") == "changes"}, Reason: r.PostFormValue("reason")})
	return "/", err
}

func (c *console) rearm(ctx context.Context, r *http.Request) (string, error) {
	_, err := c.admin.Rearm(ctx, &adminv1.RearmRequest{StopId: r.PathValue("id"), Reason: r.PostFormValue("reason")})
	return "/", err
}

func (c *console) incidents(_ context.Context, _ *http.Request, v *view) error {
	v.Page, v.Title = "incidents", "Incidents"
	return nil
}

func (c *console) declare(ctx context.Context, r *http.Request) (string, error) {
	zones := strings.Fields(strings.ReplaceAll(r.PostFormValue("zones"), ",", " "))
	_, err := c.admin.DeclareIncident(ctx, &adminv1.DeclareIncidentRequest{Zones: zones, Reason: r.PostFormValue("reason")})
	return "/incidents", err
}

func (c *console) command(ctx context.Context, r *http.Request) (_ string, err error) {
	id, reason := r.PathValue("id"), r.PostFormValue("reason")
	switch r.PathValue("move") {
	case "accept":
		_, err = c.admin.AcceptIncident(ctx, &adminv1.AcceptIncidentRequest{IncidentId: id})
	case "transfer":
		_, err = c.admin.TransferIncident(ctx, &adminv1.TransferIncidentRequest{IncidentId: id, To: strings.TrimSpace(r.PostFormValue("to")), Reason: reason})
	case "resolve":
		_, err = c.admin.ResolveIncident(ctx, &adminv1.ResolveIncidentRequest{IncidentId: id, Reason: reason})
	default:
		err = errors.New("an incident can be accepted, transferred or resolved")
	}
	return "/incidents", err
}

func (c *console) components(ctx context.Context, _ *http.Request, v *view) (err error) {
	v.Page, v.Title = "components", "Components"
	v.Data, err = c.admin.Status(ctx, &adminv1.StatusRequest{})
	return err
}
