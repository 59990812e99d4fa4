package prometheus

import (
	"context"
	"slices"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

type seriesOverview struct {
	Total int `json:"total"`
	// Labels counts the different values of each.
	Labels   []counted `json:"values_per_label,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
}

func (c *component) metricNames(ctx context.Context, call kit.Call, s span) (names, warnings []string, err error) {
	return ask[[]string](ctx, c, call, "label/__name__/values", s.values())
}

func (c *component) listSeries(ctx context.Context, call kit.Call, args *prometheusv1.Series) (kit.Result, error) {
	from, err := parseCursor(args.GetCursor())
	if err != nil {
		return kit.Result{}, err
	}
	s, err := parseSpan(args.GetStart(), args.GetEnd(), from.now)
	if err != nil {
		return kit.Result{}, err
	}
	if args.GetMatch() == "" {
		names, warnings, err := c.metricNames(ctx, call, s)
		if err != nil {
			return kit.Result{}, err
		}
		slices.Sort(names)
		return fill(call, from, seriesOverview{Total: len(names), Warnings: warnings}, names, itself)
	}
	query := s.values()
	query.Set("match[]", args.GetMatch())
	all, warnings, err := ask[[]labels](ctx, c, call, "series", query)
	if err != nil {
		return kit.Result{}, err
	}
	sortByText(all, labels.String)
	seen, values := map[[2]string]bool{}, map[string]int{}
	for _, one := range all {
		for name, value := range one {
			if pair := [2]string{name, value}; !seen[pair] {
				seen[pair] = true
				values[name]++
			}
		}
	}
	return fill(call, from, seriesOverview{len(all), largest(call, values), warnings}, all, itself)
}
