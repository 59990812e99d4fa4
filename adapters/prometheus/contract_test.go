package prometheus

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/internal/testbed"
)

func TestContract(t *testing.T) {
	t.Parallel()
	url := testbed.Alertmanager(t)
	prometheus := testbed.Prometheus(t, testbed.Monitoring{Samples: fmt.Sprintf("load{host=\"pear\"} 3 %d\n", time.Now().Unix()-30)})
	// Each claim has alerts and a silence of its own on the one server.
	type system struct {
		manager
		name, id string
	}
	fireOther := func(_ *testing.T, s system) { s.fire(labels{"alertname": s.name + "Other"}) }
	adaptertest.Run(t, adaptertest.Subject[system]{
		Adapter: Adapter(),
		Setup: func(t *testing.T) (system, string) {
			s := system{manager: manager{t, url}, name: "Full" + rand.Text()}
			s.fire(labels{"alertname": s.name, "disk": "a"}, labels{"alertname": s.name + "Known"})
			s.id = s.silence("", s.name+"Known", "maintenance")
			return s, adapterFile(t, prometheus, "alertmanager: '"+url+"'", smallestCap)
		},
		Fingerprint: func(_ *testing.T, s system) string { return text(s.alerts()) + text(s.silences()) },
		Reads: []adaptertest.Read{
			{Tool: "prometheus_query", Args: `{"query": "load"}`, Want: "pear"},
			{Tool: "prometheus_range", Args: `{"query": "load", "start": "15m"}`, Want: "pear"},
			{Tool: "prometheus_series", Args: `{"match": "load"}`, Want: "pear"},
			{Tool: "prometheus_series", Args: `{}`, Want: "load"},
			{Tool: "alerts_list", Args: `{}`, Want: "Full"},
			{Tool: "alerts_list", Args: `{"silences": true}`, Want: "maintenance"},
		},
		Changes: []adaptertest.Change[system]{
			{
				Tool: "alerts_silence", ArgsFor: func(s system) string { return silenceArgs("30m", "alertname", "", s.name) },
				DisturbTarget: func(_ *testing.T, s system) { s.fire(labels{"alertname": s.name, "disk": "b"}) }, DisturbOther: fireOther,
			},
			{
				Tool: "alerts_unsilence", ArgsFor: func(s system) string { return text(object{"id": s.id}) },
				DisturbTarget: func(_ *testing.T, s system) { s.silence(s.id, s.name+"Known", "leave this") }, DisturbOther: fireOther,
			},
		},
	})
}
