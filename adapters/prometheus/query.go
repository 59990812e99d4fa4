package prometheus

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

const maxWarnings = 5

// ask reads Prometheus's API. Its warnings may say that the data is partial.
func ask[T any](ctx context.Context, c *component, call kit.Call, path string, query url.Values) (data T, warnings []string, err error) {
	// The server gets to say first that time is up.
	ctx, cancel := context.WithTimeout(ctx, c.QueryTime+time.Second)
	defer cancel()
	query.Set("timeout", seconds(c.QueryTime))
	var reply struct {
		Status   string   `json:"status"`
		Data     T        `json:"data"`
		Warnings []string `json:"warnings"`
	}
	if _, err = c.prometheus.do(ctx, call, request{path: "/api/v1/" + path, query: query}, &reply); err == nil && reply.Status != "success" {
		err = errors.New("the answer is not one of Prometheus's; is its URL right?")
	}
	for _, warning := range reply.Warnings[:min(len(reply.Warnings), maxWarnings)] {
		warnings = append(warnings, shorten(call, warning))
	}
	return reply.Data, warnings, err
}

func seconds(length time.Duration) string { return strconv.FormatFloat(length.Seconds(), 'f', -1, 64) }

func (s span) values() url.Values {
	return url.Values{"start": {stamp(s.start)}, "end": {stamp(s.end)}}
}

func (c *component) query(ctx context.Context, call kit.Call, args *prometheusv1.Query) (kit.Result, error) {
	from, err := parseCursor(args.GetCursor())
	if err != nil {
		return kit.Result{}, err
	}
	at, err := parseTime("time", args.GetTime(), from.now)
	if err != nil {
		return kit.Result{}, err
	}
	return c.evaluate(ctx, call, from, "query", url.Values{"query": {args.GetQuery()}, "time": {stamp(at)}}, overview{Time: stamp(at)})
}

func (c *component) queryRange(ctx context.Context, call kit.Call, args *prometheusv1.Range) (kit.Result, error) {
	from, err := parseCursor(args.GetCursor())
	if err != nil {
		return kit.Result{}, err
	}
	s, err := parseSpan(args.GetStart(), args.GetEnd(), from.now)
	if err != nil {
		return kit.Result{}, err
	}
	step, err := s.step(args.GetStep(), c.Step)
	if err != nil {
		return kit.Result{}, err
	}
	query := s.values()
	query.Set("query", args.GetQuery())
	query.Set("step", seconds(step))
	about := overview{Start: stamp(s.start), End: stamp(s.end), Step: model.Duration(step).String(), Steps: int(s.end.Sub(s.start)/step) + 1}
	return c.evaluate(ctx, call, from, "query_range", query, about)
}

type evaluation struct {
	Type   string         `json:"resultType"`
	Result jsontext.Value `json:"result"`
}

func (c *component) evaluate(ctx context.Context, call kit.Call, from cursor, path string, query url.Values, about overview) (kit.Result, error) {
	data, warnings, err := ask[evaluation](ctx, c, call, path, query)
	if err != nil {
		return kit.Result{}, err
	}
	all, err := data.series()
	if err != nil {
		return kit.Result{}, err
	}
	about.Warnings = warnings
	return summarise(call, from, about, all)
}

type series struct {
	Labels labels `json:"metric"`
	// Instant is set for a single moment, and is then also the only one of Points.
	Instant    *point         `json:"value"`
	Points     []point        `json:"values"`
	Histogram  jsontext.Value `json:"histogram"`
	Histograms jsontext.Value `json:"histograms"`

	low, high point
}

func (e evaluation) series() (all []*series, err error) {
	switch e.Type {
	case "vector", "matrix":
		err = decode(e.Result, &all)
	case "scalar":
		all = []*series{{}}
		err = decode(e.Result, &all[0].Instant)
	default:
		err = kit.Invalidf("query: gives a %s, and must give numbers", e.Type)
	}
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		if s != nil && s.Instant != nil {
			s.Points = []point{*s.Instant}
		}
		if s == nil || len(s.Points) == 0 || len(s.Histogram)+len(s.Histograms) > 0 {
			return nil, kit.Invalidf("query: gives native histograms; make numbers of them with histogram_quantile, histogram_count or histogram_sum")
		}
	}
	return all, nil
}
