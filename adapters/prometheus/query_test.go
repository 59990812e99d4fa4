package prometheus

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestQueries(t *testing.T) {
	t.Parallel()
	url, spike := history(t)
	claim := func(name string, check func(*testing.T, served)) {
		t.Run(name, func(t *testing.T) { check(t, serve(t, url, "")) })
	}

	claim("one sample's spike in 72,000 is on the first page, and a dip is in the summary", func(t *testing.T, s served) {
		r := s.read("prometheus_range", object{"query": "load"})
		first := r.Items[0]
		if r.Cursor == "" || r.Summary.Series != hosts || r.Summary.Max.Point[1] != 999.0 || r.Summary.Min.Point[1] != -5.0 || r.Summary.Min.Labels["host"] != "h005" {
			t.Errorf("%+v", r.Summary)
		}
		if first.Labels["host"] != fmt.Sprint("h", spikeHost) || !first.Thinned || first.Samples != 241 || !slices.Contains(first.Points, r.Summary.Max.Point) {
			t.Errorf("%+v", first)
		}
	})

	claim("series are thinned rather than left out, and not at all if they fit", func(t *testing.T, s served) {
		if r := s.read("prometheus_range", object{"query": `load{host=~"h00."}`}); len(r.Items) != 10 || !r.Items[0].Thinned || len(r.Items[0].Points) < 20 {
			t.Errorf("%+v", r)
		}
		if one := s.read("prometheus_range", object{"query": `load{host="h001"}`}).Items[0]; one.Thinned || len(one.Points) != 241 {
			t.Errorf("%+v", one)
		}
	})

	claim("pages give each series once", func(t *testing.T, s served) {
		for tool, args := range map[string]object{
			"prometheus_range":  {"query": "load", "start": "5m"},
			"prometheus_query":  {"query": "load"},
			"prometheus_series": {"match": "load"},
		} {
			seen, items := map[string]bool{}, 0
			for more := true; more; more = args["cursor"] != "" {
				r := s.read(tool, args)
				for _, item := range r.Items {
					seen[item.Labels["host"]+item.Host] = true
				}
				args["cursor"], items = r.Cursor, items+len(r.Items)
			}
			if len(seen) != hosts || items != hosts {
				t.Errorf("%s gave %d items for %d hosts", tool, items, len(seen))
			}
		}
	})

	claim("a later page has the first one's clock", func(t *testing.T, s served) {
		then := time.Now().Add(-time.Minute).Truncate(time.Second)
		if r := s.read("prometheus_query", object{"query": "load", "time": "10m", "cursor": cursor{1, then}.String()}); r.Summary.Time != stamp(then.Add(-10*time.Minute)) {
			t.Errorf("%+v", r.Summary)
		}
	})

	claim("each spelling of a time finds the spike", func(t *testing.T, s served) {
		for _, at := range []string{fmt.Sprint(spike.Unix()), fmt.Sprint(spike.Unix(), ".5"), spike.In(time.FixedZone("", 19800)).Format(time.RFC3339)} {
			if r := s.read("prometheus_query", object{"query": "max(load)", "time": at}); r.Items[0].Value != 999.0 {
				t.Errorf("at %s: %+v", at, r)
			}
		}
	})

	claim("values come back as they are", func(t *testing.T, s served) {
		for query, want := range map[string]any{"0/0": "NaN", "vector(1/0)": "+Inf", "-1/0": "-Inf", "0.1+0.2": 0.30000000000000004, "2^53-1": float64(1<<53 - 1), "1e-300": 1e-300} {
			if got := s.read("prometheus_query", object{"query": query}).Items[0].Value; got != want {
				t.Errorf("%s gives %v", query, got)
			}
		}
		says(t, s.try("prometheus_query", object{"query": "absent_metric"}).GetResultJson(), `"series":0`, `"items":[]`)
		says(t, s.try("prometheus_query", object{"query": "load[1h]"}).GetResultJson(), `"max":999`)
	})

	claim("a long span gets a step that Prometheus takes", func(t *testing.T, s served) {
		if r := s.read("prometheus_range", object{"query": "vector(1)", "start": "30d"}); r.Summary.Step != "3m56s" || r.Items[0].Samples < 10900 {
			t.Errorf("%+v", r.Summary)
		}
	})

	claim("a series that can't fit is named, and can be passed", func(t *testing.T, s served) {
		huge := `label_replace(vector(2), "a", "` + fmt.Sprintf("%0200d", 0) + `", "", "")`
		for range 7 {
			huge = `label_join(` + huge + `, "a", "", "a", "a")`
		}
		fails(t, s.try("prometheus_query", object{"query": huge + " or vector(1)"}).GetFailure(), rejected, "go past it with the cursor 1@")
		if r := s.read("prometheus_query", object{"query": huge + " or vector(1)", "cursor": cursor{1, time.Now()}.String()}); r.Items[0].Value != 1.0 {
			t.Errorf("%+v", r.Items)
		}
	})

	claim("bad input is named", func(t *testing.T, s served) {
		for phrase, args := range map[string]object{
			"start: must be":        {"start": "yesterday"},
			"not milliseconds":      {"start": "1799000000000"},
			"end: must be":          {"end": "15"},
			"is not before the end": {"start": "5m", "end": "10m"},
			"step: must be":         {"step": "0s"},
			"use 8s or more":        {"start": "1d", "step": "1s"},
			"cursor: ":              {"cursor": fmt.Sprint("-1@", time.Now().Unix())},
			"of the last hour":      {"cursor": "1@1700000000"},
		} {
			args["query"] = "load"
			fails(t, s.try("prometheus_range", args).GetFailure(), invalid, phrase)
		}
		fails(t, s.try("prometheus_query", object{"query": "sum("}).GetFailure(), rejected, "parse error")
		fails(t, s.try("prometheus_query", object{"query": `"text"`}).GetFailure(), invalid, "gives a string")
		fails(t, s.try("alerts_list", object{}).GetFailure(), rejected, "options.alertmanager")
	})

	claim("a role with only some namespaces gets nothing", func(t *testing.T, s served) {
		call := s.Call("prometheus_query", `{"query": "load"}`)
		call.Scope = []string{"shop", "h*"}
		fails(t, s.Read(call).GetFailure(), outOfScope, `namespaces: ["*"]`)
	})
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	now := time.Date(2027, 3, 20, 12, 0, 0, 0, time.UTC)
	for written, want := range map[string]string{
		"": "2027-03-20T12:00:00Z", "now": "2027-03-20T12:00:00Z", "15m": "2027-03-20T11:45:00Z", "-15m": "2027-03-20T11:45:00Z",
		"now-1d12h": "2027-03-19T00:00:00Z", "2w": "2027-03-06T12:00:00Z", "1.5h": "2027-03-20T10:30:00Z", "2027-01-31": "2027-01-31T00:00:00Z",
		"2027-01-31T08:00:00+02:00": "2027-01-31T06:00:00Z", "1700000000.123": "2023-11-14T22:13:20.123Z",
	} {
		if got, err := parseTime("time", written, now); err != nil || stamp(got) != want {
			t.Errorf("%q gives %v, %v", written, got, err)
		}
	}
}
