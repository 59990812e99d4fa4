package show

import (
	"cmp"
	"fmt"
	"strings"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// Sessions prints a list of sessions.
func (p Printer) Sessions(sessions []*adminv1.Session) {
	var rows [][]string
	for _, s := range sessions {
		rows = append(rows, []string{s.GetName(), s.GetAgent(), s.GetOpenedBy(), Time(s.GetToken().GetExpires()), sessionScope(s.GetScope()), s.GetReason()})
	}
	p.Table("sessions are open", []string{"ID", "AGENT", "OPENED BY", "ENDS", "SCOPE", "REASON"}, rows)
}

func sessionScope(scope *adminv1.SessionScope) string {
	text := listOr(scope.GetTools(), "any tool") + " on " + listOr(scope.GetComponents(), "any component") + " in " + listOr(scope.GetNamespaces(), "any namespace")
	if scope.GetReadOnly() {
		text += ", reads only"
	}
	return text
}

func listOr(names []string, none string) string { return cmp.Or(strings.Join(names, ", "), none) }

// Incidents prints incidents that are declared.
func (p Printer) Incidents(incidents ...*adminv1.Incident) {
	for _, i := range incidents {
		p.field("Incident", fmt.Sprintf("%s in %s, declared by %s at %s", i.GetName(), listOr(i.GetZones(), "every zone"), i.GetDeclaredBy(), Time(i.GetTime())), red, red)
		p.Field("Reason", i.GetReason())
		p.Field("Captain", cmp.Or(i.GetCaptain(), "none, so every change is refused; `interlock incident accept` takes the seat"))
		if i.GetOfferedTo() != "" {
			p.Field("Offered to", i.GetOfferedTo()+", who takes the seat with `interlock incident accept`")
		}
		p.Field("Attached", strings.Join(i.GetAttached(), ", "))
	}
}
