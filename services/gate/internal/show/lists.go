package show

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Time gives a moment in UTC, to the second.
func Time(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) }

// Tools prints what a caller can use.
func (p Printer) Tools(tools []*gatev1.Tool) {
	var rows [][]string
	for _, t := range tools {
		summary, _, _ := strings.Cut(t.GetDescription(), ". ")
		rows = append(rows, []string{t.GetName(), strings.ToLower(audit.Short(t.GetEffect())), strings.Join(t.GetComponents(), ", "), strings.TrimSuffix(summary, ".")})
	}
	p.Table("tools are granted to you", []string{"TOOL", "EFFECT", "COMPONENTS", "DOES"}, rows)
}

// Tool prints one tool with the schema of its arguments.
func (p Printer) Tool(t *gatev1.Tool) {
	p.Field("Tool", t.GetName())
	p.Field("Does", t.GetDescription())
	p.Field("Components", strings.Join(t.GetComponents(), ", "))
	p.block(t.GetSchemaJson(), uncoloured)
}

// Status prints how a gate stands.
func (p Printer) Status(status *adminv1.StatusResponse) {
	p.Field("Gate", status.GetVersion())
	p.Field("You", status.GetPrincipal())
	if session := status.GetSession(); session != nil {
		p.Field("Session", fmt.Sprintf("%s of %s, until %s: %s", session.GetName(), session.GetOpenedBy(), Time(session.GetToken().GetExpires()), sessionScope(session.GetScope())))
	}
	p.Field("Floor", status.GetFloor())
	p.Field("Policy", status.GetPolicyRevision())
	for line := range strings.Lines(status.GetPolicyError()) {
		p.field("Problem", strings.TrimSpace(line), red, red)
	}
	p.field("Problem", status.GetStoreError(), red, red)
	p.Stops(status.GetStops())
	p.Incidents(status.GetIncidents()...)
	p.Say("")
	p.Components(status.GetComponents())
	if len(status.GetReplicas()) < 2 {
		return
	}
	var rows [][]string
	for _, r := range status.GetReplicas() {
		note := map[bool]string{true: " (has refused a newer one)"}[r.GetPolicyProblem()]
		rows = append(rows, []string{r.GetName(), r.GetVersion(), map[bool]string{true: "up", false: "down"}[r.GetFloorUp()], r.GetPolicyRevision() + note})
	}
	p.Say("")
	p.Table("replicas", []string{"REPLICA", "VERSION", "FLOOR", "POLICY"}, rows)
}

// Stops prints stops that are in force.
func (p Printer) Stops(stops []*adminv1.Stop) {
	for _, stop := range stops {
		p.field("Stopped", fmt.Sprintf("%s (stop %s, by %s at %s)", Covered(stop), stop.GetName(), stop.GetTrippedBy(), Time(stop.GetTime())), red, red)
		p.Field("Because", stop.GetReason())
	}
}

// Covered says in words what a stop stops.
func Covered(stop *adminv1.Stop) string {
	calls, scope := "every call", stop.GetScope()
	if scope.GetWritesOnly() {
		calls = "every change"
	}
	if scope.GetPrincipal() != "" {
		calls += " by " + scope.GetPrincipal()
	}
	if scope.GetComponent() != "" {
		calls += " on " + scope.GetComponent()
	}
	return calls
}

// Components prints components with their health.
func (p Printer) Components(components []*adminv1.ComponentStatus) {
	var rows [][]string
	for _, s := range components {
		rows = append(rows, []string{s.GetComponent().GetName(), s.GetComponent().GetSystem(), cmp.Or(s.GetZone(), "-"), Health(s)})
	}
	p.Table("components", []string{"COMPONENT", "SYSTEM", "ZONE", "STATUS"}, rows)
}

// Component prints all that is known of one component.
func (p Printer) Component(s *adminv1.ComponentStatus) {
	c := s.GetComponent()
	p.Field("Component", c.GetName())
	p.Field("System", c.GetSystem())
	p.Field("Zone", s.GetZone())
	p.Field("Status", Health(s))
	p.Field("Adapter", c.GetAdapterIdentity()+" at "+strings.Join(c.GetAddresses(), ", "))
	p.Field("Credentials", strings.Join(c.GetCredentialReferences(), ", "))
	p.leases(s.GetLeases(), time.Now())
	p.Field("Added by", c.GetRegisteredBy())
	p.Field("Demoted by", c.GetDemotedBy())
}

// Health says in words how a component stands.
func Health(s *adminv1.ComponentStatus) string {
	text := cmp.Or(s.GetProblem(), "ready")
	if s.GetProblem() == "" && s.GetAdapterFloorUp() {
		text += ", for reads only"
	}
	if len(s.GetDisabledTools()) > 0 {
		text += "; disabled: " + strings.Join(s.GetDisabledTools(), ", ")
	}
	return text
}

// Principals prints one row for each token.
func (p Printer) Principals(principals []*adminv1.Principal) {
	var rows [][]string
	for _, principal := range principals {
		groups := cmp.Or(strings.Join(principal.GetGroups(), ", "), "-")
		for _, token := range principal.GetTokens() {
			own := groups
			if token.GetSource() != "" {
				own = cmp.Or(strings.Join(token.GetGroups(), ", "), "-")
			}
			rows = append(rows, []string{principal.GetName(), own, token.GetId(), Time(token.GetExpires()), cmp.Or(token.GetSource(), "admin")})
		}
		if principal.GetBarred() {
			rows = append(rows, []string{principal.GetName(), groups, "-", "-", "barred"})
		} else if len(principal.GetTokens()) == 0 {
			rows = append(rows, []string{principal.GetName(), groups, "-", "-", "-"})
		}
	}
	p.Table("principals", []string{"PRINCIPAL", "GROUPS", "TOKEN", "EXPIRES", "SOURCE"}, rows)
}
