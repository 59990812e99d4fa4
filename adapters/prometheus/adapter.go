// Package prometheus is the adapter for a Prometheus server and its Alertmanager.
package prometheus

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

// Adapter returns the Prometheus adapter.
func Adapter() kit.Adapter { return kit.Adapter{System: "prometheus", Open: open} }

// options are a component's settings; docs/prometheus.md describes them.
type options struct {
	Alertmanager string        `yaml:"alertmanager"`
	MaxSilence   time.Duration `yaml:"max_silence"`
	QueryTime    time.Duration `yaml:"query_time"`
	Step         time.Duration `yaml:"step"`
}

type component struct {
	options
	prometheus, alertmanager server
}

func open(config kit.Component) (*kit.Connection, error) {
	o := options{MaxSilence: 4 * time.Hour, QueryTime: 20 * time.Second, Step: 15 * time.Second}
	at := config.Source.At("options")
	switch err := at.Decode(&o); {
	case err != nil:
		return nil, err
	case !isServerURL(config.Endpoint):
		return nil, config.Source.At("endpoint").Errorf("must be Prometheus's URL, such as https://prometheus.example.com, with no user or query")
	case o.Alertmanager != "" && !isServerURL(o.Alertmanager):
		return nil, at.At("alertmanager").Errorf("must be Alertmanager's URL, such as https://alerts.example.com, with no user or query")
	case o.MaxSilence < time.Minute || o.MaxSilence > 30*24*time.Hour:
		return nil, at.At("max_silence").Errorf("must be from 1m to 720h")
	case o.QueryTime < time.Millisecond || o.QueryTime > time.Hour:
		return nil, at.At("query_time").Errorf("must be from 1ms to 1h")
	case o.Step < time.Second || o.Step > time.Hour:
		return nil, at.At("step").Errorf("must be from 1s to 1h")
	}
	roots, err := config.Roots()
	if err != nil {
		return nil, err
	}
	client := kit.HTTPClient(roots)
	c := &component{o, server{"Prometheus", config.Endpoint, client}, server{"Alertmanager", o.Alertmanager, client}}
	return &kit.Connection{
		Check: c.check,
		Tools: []kit.Tool{
			kit.Read(c.query),
			kit.Read(c.queryRange),
			kit.Read(c.listSeries),
			kit.Read(c.listAlerts),
			kit.Mutate(kit.Change[*prometheusv1.Silence]{Preview: c.previewSilence, Apply: c.applySilence, Observe: c.observeSilence}),
			kit.Mutate(kit.Change[*prometheusv1.Unsilence]{Preview: c.previewUnsilence, Apply: c.applyUnsilence, Observe: c.observeUnsilence}),
		},
	}, nil
}

func isServerURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && !u.ForceQuery && u.RawQuery+u.Fragment == ""
}

// check uses the calls that the tools do, which servers that only imitate Prometheus have too.
func (c *component) check(ctx context.Context, call kit.Call) (string, error) {
	now := time.Now()
	names, _, err := c.metricNames(ctx, call, span{now.Add(-defaultSpan), now})
	found := "Prometheus, with " + kit.Count(len(names), "metric", "metrics")
	if err != nil || c.Alertmanager == "" {
		return found + ", and no Alertmanager", err
	}
	alerts, err := c.alerts(ctx, call, nil)
	return fmt.Sprintf("%s, and Alertmanager, with %s", found, kit.Count(len(alerts), "alert", "alerts")), err
}
