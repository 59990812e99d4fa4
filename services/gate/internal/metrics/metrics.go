// Package metrics counts what one replica does, for /metrics and for OTLP.
//
// Every label has a fixed set of values. None names a principal or a
// component, so a scrape needs no token and no caller can grow the series.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	// Handler serves them in Prometheus's formats.
	Handler http.Handler

	provider        *sdkmetric.MeterProvider
	meter           metric.Meter
	decisions, shed metric.Int64Counter
	calls, layers   metric.Float64Histogram
	labels          sync.Map // Decision → *labels
}

// New also exports over OTLP, if the OTEL_* variables ask for that.
func New(ctx context.Context) (*Metrics, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, scrapeErr := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	identity, identityErr := telemetry.Resource(ctx, "interlock")
	pushed, pushErr := newExporter(ctx)
	if err := errors.Join(scrapeErr, identityErr, pushErr); err != nil {
		return nil, err
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(identity), sdkmetric.WithReader(scraped)}
	if pushed != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(pushed)))
	}
	m := &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}), provider: sdkmetric.NewMeterProvider(options...)}
	m.meter = m.provider.Meter(telemetry.Scope)

	var errs [4]error
	seconds, buckets := metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(0.00001, 0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
	m.decisions, errs[0] = m.meter.Int64Counter("interlock.decisions", metric.WithDescription("Answers to proposals"))
	m.shed, errs[1] = m.meter.Int64Counter("interlock.shed", metric.WithDescription("Calls turned away at the limit of calls in flight"))
	m.calls, errs[2] = m.meter.Float64Histogram("interlock.call.duration", metric.WithDescription("Time to answer a proposal"), seconds, buckets)
	m.layers, errs[3] = m.meter.Float64Histogram("interlock.layer.duration", metric.WithDescription("Time in each layer"), seconds, buckets)
	return m, errors.Join(errs[:]...)
}

func newExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	switch protocol, err := telemetry.Protocol("METRICS"); protocol {
	case telemetry.OverHTTP:
		return otlpmetrichttp.New(ctx)
	case telemetry.OverGRPC:
		return otlpmetricgrpc.New(ctx)
	default:
		return nil, err
	}
}

// Close sends the last values.
func (m *Metrics) Close() { telemetry.Flush(m.provider) }

// Decision is the labels of an answer.
type Decision struct {
	// Tool is a name from the classification table, or "".
	Tool, Layer string
	Outcome     gatev1.Outcome
	Code        gatev1.Code
}

// labels are made once for each kind of decision, since making a set is the larger cost.
type labels struct {
	all  []metric.AddOption
	tool []metric.RecordOption
}

// Decided counts an answer. One that was asked to wait has no time to add.
func (m *Metrics) Decided(ctx context.Context, d Decision, took time.Duration) {
	found, ok := m.labels.Load(d)
	if !ok {
		tool := attribute.String("tool", d.Tool)
		found = &labels{
			[]metric.AddOption{metric.WithAttributes(tool, attribute.String("outcome", audit.Short(d.Outcome)), attribute.String("code", audit.Short(d.Code)), attribute.String("layer", d.Layer))},
			[]metric.RecordOption{metric.WithAttributes(tool)},
		}
		m.labels.Store(d, found)
	}
	m.decisions.Add(ctx, 1, found.(*labels).all...)
	if took > 0 {
		m.calls.Record(ctx, took.Seconds(), found.(*labels).tool...)
	}
}

// Layer returns what to tell the time that a call spent in a layer.
func (m *Metrics) Layer(name string) func(time.Duration) {
	label := []metric.RecordOption{metric.WithAttributes(attribute.String("layer", name))}
	return func(took time.Duration) { m.layers.Record(context.Background(), took.Seconds(), label...) }
}

// Shed counts a call that was turned away.
func (m *Metrics) Shed() { m.shed.Add(context.Background(), 1) }
