// Package incident puts one person in command of changes in some zones. The
// seat grants nothing: it only refuses everyone else.
package incident

import (
	"fmt"
	"slices"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// Covers reports whether a zone lies in an incident.
func Covers(incident *adminv1.Incident, zone string) bool {
	return len(incident.GetZones()) == 0 || slices.Contains(incident.GetZones(), zone)
}

// Check refuses a mutation that an incident covers, unless it comes from the
// captain or through one of the captain's sessions.
func Check(state *control.State, grants *policy.Grants, who identity.Principal, component string) error {
	for _, incident := range state.Incidents {
		zone := grants.Zone(component).Name
		switch {
		case !Covers(incident, zone):
		case Captain(state, grants, incident) == "":
			return refusal.New(gatev1.Code_CODE_INCIDENT, "incident %s covers %s and has no captain, so nothing there can be changed until a person takes the seat", incident.GetName(), component)
		case who.Name != incident.GetCaptain() && !admitted(incident, who.Session):
			return refusal.New(gatev1.Code_CODE_INCIDENT, "incident %s covers %s, so changes there come only from its captain, %s, or through a session that they opened or attached; reads still work",
				incident.GetName(), component, incident.GetCaptain())
		}
	}
	return nil
}

func admitted(incident *adminv1.Incident, session *adminv1.Session) bool {
	return session != nil && (slices.Contains(incident.GetAttached(), session.GetName()) ||
		session.GetOpenedBy() == incident.GetCaptain() && !slices.Contains(incident.GetDetached(), session.GetName()))
}

// Captain names who holds the seat. Someone who has lost the right, or every token, doesn't.
func Captain(state *control.State, grants *policy.Grants, incident *adminv1.Incident) string {
	if qualified(state, grants, incident, incident.GetCaptain()) != nil {
		return ""
	}
	return incident.GetCaptain()
}

// qualified says why a person can't hold an incident's seat. Each sign-in has its own groups, and any will do.
func qualified(state *control.State, grants *policy.Grants, incident *adminv1.Incident, name string) error {
	zones := incident.GetZones()
	if len(zones) == 0 {
		zones = grants.MutableZones()
	}
	lacking := -1
	for _, token := range state.Principals[name].GetTokens() {
		if person, live := identity.Current(state, name, token.GetId()); live && person.Human() {
			if lacking = slices.IndexFunc(zones, func(zone string) bool { return !grants.MayCaptain(person, zone) }); lacking < 0 {
				return nil
			}
		}
	}
	if lacking >= 0 {
		return fmt.Errorf(`%s needs a role with the captain right and the namespace "*" in zone %s`, name, zones[lacking])
	}
	return fmt.Errorf("%s is not a person who can sign in", audit.Name(name))
}
