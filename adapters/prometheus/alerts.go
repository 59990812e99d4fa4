package prometheus

import (
	"context"
	"slices"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

type alertsOverview struct {
	Total    int       `json:"total"`
	Silenced int       `json:"silenced"`
	Names    []counted `json:"commonest"`
}

type shownAlert struct {
	Labels      labels            `json:"labels"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Since       string            `json:"since"`
	SilencedBy  []string          `json:"silenced_by,omitempty"`
	Inhibited   bool              `json:"inhibited,omitzero"`
}

type shownSilence struct {
	ID        string `json:"id"`
	State     string `json:"state"`
	Matchers  string `json:"matchers"`
	Start     string `json:"start"`
	End       string `json:"end"`
	CreatedBy string `json:"created_by"`
	Comment   string `json:"comment"`
}

func (c *component) listAlerts(ctx context.Context, call kit.Call, args *prometheusv1.ListAlerts) (kit.Result, error) {
	from, err := parseCursor(args.GetCursor())
	if err != nil {
		return kit.Result{}, err
	}
	wanted, err := parseMatchers(args.GetMatchers())
	if err != nil {
		return kit.Result{}, err
	}
	if args.GetSilences() {
		return c.listSilences(ctx, call, from, wanted)
	}
	all, err := c.alerts(ctx, call, wanted)
	if err != nil {
		return kit.Result{}, err
	}
	names, silenced := map[string]int{}, 0
	for _, a := range all {
		names[a.Labels["alertname"]]++
		silenced += min(1, len(a.Status.SilencedBy))
	}
	return fill(call, from, alertsOverview{len(all), silenced, largest(call, names)}, all, func(a alert) any {
		return shownAlert{a.Labels, shortenAll(call, a.Annotations), stamp(a.StartsAt), a.Status.SilencedBy, len(a.Status.InhibitedBy) > 0}
	})
}

func (c *component) listSilences(ctx context.Context, call kit.Call, from cursor, wanted matchers) (kit.Result, error) {
	all, err := c.silences(ctx, call)
	if err != nil {
		return kit.Result{}, err
	}
	all = slices.DeleteFunc(all, func(s silence) bool {
		exact := labels{}
		for _, m := range s.Matchers {
			if m.op() == "=" {
				exact[m.Name] = m.Value
			}
		}
		return s.expired() || !wanted.match(exact)
	})
	sortByText(all, func(s silence) string { return s.ID })
	return fill(call, from, map[string]int{"total": len(all)}, all, func(s silence) any {
		return shownSilence{s.ID, s.Status.State, s.Matchers.String(), stamp(s.StartsAt), stamp(s.EndsAt), shorten(call, s.CreatedBy), shorten(call, s.Comment)}
	})
}
