package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/interlock/interlock/adapters/kit"
)

type alert struct {
	Labels      labels            `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	Status      struct {
		SilencedBy  []string `json:"silencedBy"`
		InhibitedBy []string `json:"inhibitedBy"`
	} `json:"status"`
}

type silence struct {
	ID        string    `json:"id,omitempty"`
	Matchers  matchers  `json:"matchers"`
	StartsAt  time.Time `json:"startsAt"`
	EndsAt    time.Time `json:"endsAt"`
	CreatedBy string    `json:"createdBy"`
	Comment   string    `json:"comment"`
	Status    struct {
		State string `json:"state"`
	} `json:"status,omitzero"`
}

func (s *silence) expired() bool { return s.Status.State == "expired" }

// minutes is rounded, because Alertmanager moves the start to the moment of arrival.
func (s *silence) minutes() uint32 {
	return small(int(s.EndsAt.Sub(s.StartsAt).Round(time.Minute) / time.Minute))
}

func small(n int) uint32 { return uint32(max(n, 0)) } //nolint:gosec // counts within one reply, and minutes in a Duration

// alerts gives those that match, in the order of their labels.
func (c *component) alerts(ctx context.Context, call kit.Call, wanted matchers) ([]alert, error) {
	all, _, err := c.alertsAndClock(ctx, call, wanted)
	return all, err
}

// alertsAndClock also gives Alertmanager's time, by which a silence ends.
func (c *component) alertsAndClock(ctx context.Context, call kit.Call, wanted matchers) (all []alert, now time.Time, _ error) {
	header, err := c.alertmanager.do(ctx, call, request{path: "/api/v2/alerts"}, &all)
	if err != nil {
		return nil, now, err
	}
	if now, err = http.ParseTime(header.Get("Date")); err != nil {
		now = time.Now()
	}
	all = slices.DeleteFunc(all, func(a alert) bool { return !wanted.match(a.Labels) })
	sortByText(all, func(a alert) string { return a.Labels["alertname"] + "\x00" + a.Labels.String() })
	return all, now, nil
}

func (c *component) silences(ctx context.Context, call kit.Call) (all []silence, err error) {
	_, err = c.alertmanager.do(ctx, call, request{path: "/api/v2/silences"}, &all)
	return all, err
}

// silencePath takes an id that the tool's schema has held to a UUID.
func silencePath(id string) string { return "/api/v2/silence/" + id }

func (c *component) silence(ctx context.Context, call kit.Call, id string) (*silence, error) {
	var s silence
	_, err := c.alertmanager.do(ctx, call, request{path: silencePath(id)}, &s)
	if _, missing := errors.AsType[notFound](err); missing {
		return nil, kit.Rejectedf("Alertmanager has no silence %s; alerts_list with silences: true lists them", id)
	}
	if err != nil {
		return nil, err
	}
	if s.ID != id {
		return nil, fmt.Errorf("the answer is not the silence %s; is Alertmanager's URL right?", id)
	}
	return &s, s.Matchers.prepare()
}

func hiddenBy(id string, alerts []alert) (n int) {
	for _, a := range alerts {
		if slices.Contains(a.Status.SilencedBy, id) {
			n++
		}
	}
	return n
}
