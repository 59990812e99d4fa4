package prometheus

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
)

// BenchmarkAgainstHTTP takes turns between a bare request, whose answer isn't parsed, and the adapter over mutual TLS.
func BenchmarkAgainstHTTP(b *testing.B) {
	prometheus, _ := history(b)
	m := newManager(b)
	for i := range 50 {
		m.fire(labels{"alertname": "Down", "pod": fmt.Sprint(i)})
	}
	s := served{adaptertest.Start(b, Adapter(), adapterFile(b, prometheus, "alertmanager: '"+m.url+"'", 64<<10), adaptertest.FloorUp), b}
	end := time.Now()
	hour := span{end.Add(-time.Hour), end}
	instant := func(query string) (string, object) {
		return prometheus + "/api/v1/query?" + url.Values{"query": {query}, "time": {stamp(end)}}.Encode(), object{"query": query, "time": stamp(end)}
	}
	ranged := func(query string) (string, object) {
		return prometheus + "/api/v1/query_range?step=15&query=" + url.QueryEscape(query) + "&" + hour.values().Encode(), object{"query": query, "end": stamp(end)}
	}
	for _, c := range []struct {
		name, tool, query string
		ask               func(string) (string, object)
	}{
		{"one value", "prometheus_query", `load{host="h001"}`, instant},
		{"300 values", "prometheus_query", "load", instant},
		{"one series", "prometheus_range", `load{host="h001"}`, ranged},
		{"300 series", "prometheus_range", "load", ranged},
		{"50 alerts", "alerts_list", "", func(string) (string, object) { return m.url + "/api/v2/alerts", object{} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			address, args := c.ask(c.query)
			var direct, adapted []time.Duration
			var raw, shown int
			for b.Loop() {
				began := time.Now()
				raw = len(fetch(b, "GET", address, nil))
				between := time.Now()
				response := s.try(c.tool, args)
				direct, adapted = append(direct, between.Sub(began)), append(adapted, time.Since(between))
				if shown = len(response.GetResultJson()); response.GetFailure() != nil {
					b.Fatal(response.GetFailure())
				}
			}
			for unit, times := range map[string][]time.Duration{"http-ms": direct, "adapter-ms": adapted} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
			}
			b.ReportMetric(float64(raw), "http-bytes")
			b.ReportMetric(float64(shown), "adapter-bytes")
		})
	}
}
