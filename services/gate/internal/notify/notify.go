// Package notify tells webhooks and Slack what waits, what was decided and what was stopped.
//
// The audit log is the outbox: a notification is a record, so it is stored with its
// event and a proposal does nothing for it. Each receiver has a stored cursor in
// the log, and a lease that says which replica moves it. The cursor passes a record
// only once the receiver has answered for it.
package notify

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/metrics"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// forgetAfter is how long a receiver outlives its removal from the settings, so that a slip there loses nothing.
const forgetAfter = 10 * time.Minute

// Notifier is one replica's part in delivering.
type Notifier struct {
	store     *store.Store
	log       *slog.Logger
	followers []*follower
}

// New checks each receiver, and gives new ones a cursor. Call it before the first proposal.
func New(ctx context.Context, c *config.Config, s *store.Store, log *slog.Logger) (*Notifier, error) {
	n, holder := &Notifier{store: s, log: log}, rand.Text()
	for i, settings := range c.Notifications {
		to, err := newReceiver(settings, c.Source.At("notifications", i))
		if err != nil {
			return nil, err
		}
		n.followers = append(n.followers, &follower{to: to, store: s, holder: holder, log: log.With("receiver", to.Name), toldStops: map[string]bool{}})
	}
	for _, f := range n.followers {
		if err := s.AddReceiver(ctx, f.to.Name); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// Run delivers until shortly after ctx ends. Links start with console.
func (n *Notifier) Run(ctx context.Context, console string) {
	var running sync.WaitGroup
	defer running.Wait()
	var names []string
	for _, f := range n.followers {
		f.console, names = console, append(names, f.to.Name)
		running.Go(func() { f.run(ctx) })
	}
	for sleep(ctx, forgetAfter) {
		if err := n.store.ForgetReceivers(ctx, time.Now().Add(-forgetAfter), names); err != nil {
			n.log.WarnContext(ctx, "could not look for receivers that were removed", "error", err)
		}
	}
}

// Gauges report each receiver's lag, which comes from the store, and what this replica has sent.
func (n *Notifier) Gauges() []metrics.Gauge {
	type report = func(float64, ...attribute.KeyValue)
	cursors := metrics.Sparingly(func(ctx context.Context) []store.Cursor {
		if all, err := n.store.Cursors(ctx); err == nil {
			return all
		}
		return nil
	})
	lag := func(ctx context.Context, report report) {
		for _, c := range cursors(ctx) {
			var seconds float64
			if !c.Oldest.IsZero() {
				seconds = time.Since(c.Oldest).Seconds()
			}
			report(seconds, attribute.String("receiver", c.Receiver))
		}
	}
	attempts := func(_ context.Context, report report) {
		for _, f := range n.followers {
			for result, count := range map[string]int64{"delivered": f.delivered.Load(), "failed": f.failed.Load(), "refused": f.refused.Load()} {
				report(float64(count), attribute.String("receiver", f.to.Name), attribute.String("result", result))
			}
		}
	}
	if len(n.followers) == 0 {
		return nil
	}
	return []metrics.Gauge{
		{Name: "interlock.notifications.lag", Unit: "s", Description: "Age of the oldest notification that a receiver has yet to take", Read: lag},
		{Name: "interlock.notifications.attempts", Total: true, Description: "Attempts to deliver a notification", Read: attempts},
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
