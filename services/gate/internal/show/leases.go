package show

import (
	"fmt"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

func (p Printer) leases(leases []*adapterv1.Lease, now time.Time) {
	for _, lease := range leases {
		text := "none held"
		if lease.GetIssued() != nil {
			age, left := now.Sub(lease.GetIssued().AsTime()), lease.GetExpires().AsTime().Sub(now)
			text = fmt.Sprintf("%s old, expires in %s (%s)", max(age, 0).Round(time.Second), max(left, 0).Round(time.Second), Time(lease.GetExpires()))
		}
		p.Field("Lease", lease.GetUse()+": "+text)
		p.field("Problem", lease.GetProblem(), red, red)
	}
}
