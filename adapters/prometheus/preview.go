package prometheus

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

// everywhere is a target's namespace: only a role with every namespace covers it.
const everywhere = "*"

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// describe is the part of a preview that making and expiring a silence share.
func describe(s *silence, alerts []alert) *kit.Preview {
	facts := &prometheusv1.SilenceFacts{
		Matchers: s.Matchers.messages(), Minutes: s.minutes(), CreatedBy: s.CreatedBy,
		Alerts: small(len(alerts)), AlertNames: valuesOf("alertname", alerts), Severities: valuesOf("severity", alerts),
	}
	for _, a := range alerts {
		if slices.ContainsFunc(a.Status.SilencedBy, func(id string) bool { return id != s.ID }) {
			facts.OtherwiseSilenced++
		}
	}
	target := kit.Target{Namespace: everywhere, Kind: "silence", Name: s.Matchers.String(), ReadArgs: &prometheusv1.ListAlerts{Matchers: facts.GetMatchers()}}
	return &kit.Preview{Targets: []kit.Target{target}, Facts: facts}
}

func valuesOf(label string, alerts []alert) (values []string) {
	for _, a := range alerts {
		if value := a.Labels[label]; value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// listing is a silence and its alerts, one a line.
func listing(s *silence, alerts []alert) string {
	var text strings.Builder
	fmt.Fprintf(&text, "silence %s\nlasts   %s\ncomment %q\n", s.Matchers, kit.Count(int(s.minutes()), "minute", "minutes"), s.Comment)
	if s.ID != "" {
		fmt.Fprintf(&text, "by      %q, until %s\n", s.CreatedBy, stamp(s.EndsAt))
	}
	for _, a := range alerts {
		fmt.Fprintf(&text, "hides   %s\n", a.Labels)
	}
	return text.String()
}
