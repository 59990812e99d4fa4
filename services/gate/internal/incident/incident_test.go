package incident_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func twoZones(replacements ...string) string {
	return Standing(append([]string{"zones:\n", "zones:\n  lab: {components: [hidden], allow: [read, mutate]}\n", "fixer: {zones: [dev]", "fixer: {zones: [dev, lab]"}, replacements...)...)
}

func change() *gatev1.ProposeRequest { return Commit("work", "f", rand.Text()) }

func TestOnlyTheCaptainsSessionsChangeAnIncidentsZones(t *testing.T) {
	EachEngine(t, Options{Policy: twoZones()}, func(_ *testing.T, w *World) {
		captain, second := w.As(Approver), w.As(Second)
		own, _ := captain.Session(nil)
		other, otherID := second.Session(nil)
		captain.Fails("in zone lab", "incident", "declare")
		captain.Fails("no zone prod", "incident", "declare", "--zone=prod")
		captain.Do("incident", "declare", "--zone=dev", "--reason=checkout is down")
		second.Fails("already covers", "incident", "declare", "--zone=dev")
		w.Contains(w.As(Agent).Do("incident", "status"), "checkout is down", Approver)

		for _, refused := range []*Caller{other, second, w.As(Agent)} {
			refused.Send(change()).Is("INCIDENT", Approver)
			refused.Send(Read()).Is("OK")
		}
		own.Send(change()).Is("VERIFIED")
		captain.Send(change()).Is("VERIFIED")
		outside := change()
		outside.Component = "hidden"
		w.As(Agent).Send(outside).Is("VERIFIED")

		second.Fails("only the captain", "incident", "attach", otherID)
		captain.Fails("no open session", "incident", "attach", "nothing")
		captain.Do("incident", "attach", otherID)
		other.Send(change()).Is("VERIFIED")

		second.Fails("not offered", "incident", "accept")
		second.Fails("only the captain", "incident", "transfer", Second)
		captain.Fails("not a person", "incident", "transfer", Agent)
		captain.Do("incident", "transfer", Second)
		own.Send(change()).Is("VERIFIED") // an offer moves nothing
		second.Do("incident", "accept")
		own.Send(change()).Is("INCIDENT", Second)
		captain.Send(change()).Is("INCIDENT")
		other.Send(change()).Is("VERIFIED")

		second.Do("incident", "transfer", "--vacate")
		for _, refused := range []*Caller{own, other, captain, second} {
			refused.Send(change()).Is("INCIDENT", "no captain")
		}
		w.As(Admin).Fails("reason", "incident", "transfer", Approver)
		w.As(Admin).Do("incident", "transfer", Approver, "--reason=back from lunch")
		own.Send(change()).Is("INCIDENT") // the seat's return doesn't bring its sessions back

		own.Fails("only a person", "incident", "resolve")
		captain.Do("incident", "resolve")
		w.As(Agent).Send(change()).Is("VERIFIED")

		kinds := map[string]int{}
		for _, record := range w.Records(nil) {
			kinds[record.GetKind()]++
		}
		w.Contains(fmt.Sprint(kinds), "admin.refusal:10 ", "incident.accept:1 incident.attach:1 incident.declare:1 incident.resolve:1 incident.transfer:3 ", " refusal:10 ")
	})
}

func TestTheSeatGrantsNothingAndGoesWithTheRight(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing(`lead: {zones: [dev], tools: ["*"]`, `lead: {zones: [dev], tools: [git_read_file]`)})
	w.As(Approver).Do("incident", "declare")
	session, _ := w.As(Approver).Session(nil)
	w.As(Approver).Send(change()).Is("NOT_GRANTED")
	session.Send(change()).Is("NOT_GRANTED")

	w.SetPolicy(Standing("approve, captain, stop", "approve"), "")
	session.Send(change()).Is("INCIDENT", "no captain")
	w.WantApplies(0)
}

func TestIncidentDeclaredDuringAPreviewStopsTheDispatch(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
		if _, err := w.As(Approver).Admin.DeclareIncident(ctx, &adminv1.DeclareIncidentRequest{}); err != nil {
			return nil, err
		}
		return w.Adapter.Real.Preview(ctx, in)
	}})
	w.As(Agent).Send(change()).Is("INCIDENT")
	w.WantApplies(0)
}
