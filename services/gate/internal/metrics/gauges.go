package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Gauge is a value that is looked up when metrics are collected.
type Gauge struct {
	Name, Unit, Description string
	// Total means that it only grows.
	Total bool
	// Read reports each series, with its labels.
	Read func(ctx context.Context, report func(value float64, labels ...attribute.KeyValue))
}

// Watch adds gauges.
func (m *Metrics) Watch(gauges ...Gauge) (err error) {
	for _, g := range gauges {
		unit, description := metric.WithUnit(g.Unit), metric.WithDescription(g.Description)
		read := metric.WithFloat64Callback(func(ctx context.Context, observer metric.Float64Observer) error {
			g.Read(ctx, func(value float64, labels ...attribute.KeyValue) {
				observer.Observe(value, metric.WithAttributes(labels...))
			})
			return nil
		})
		var failed error
		if g.Total {
			_, failed = m.meter.Float64ObservableCounter(g.Name, unit, description, read)
		} else {
			_, failed = m.meter.Float64ObservableGauge(g.Name, unit, description, read)
		}
		err = errors.Join(err, failed)
	}
	return err
}

// Sparingly keeps scrapes, which anyone can make, from becoming load on the store or on adapters.
func Sparingly[T any](look func(context.Context) T) func(context.Context) T {
	const freshFor = time.Second
	var (
		mu     sync.Mutex
		last   T
		looked time.Time
	)
	return func(ctx context.Context) T {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(looked) > freshFor {
			last = look(context.WithoutCancel(ctx))
			looked = time.Now()
		}
		return last
	}
}
