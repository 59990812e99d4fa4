package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/prometheus/common/model"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

// author lets any instance find an action's silence, even if Alertmanager's answer was lost.
func author(call kit.Call) string { return "Interlock action " + call.ActionID }

// draft gives the silence that the arguments ask for, and the alerts that it would hide.
func (c *component) draft(ctx context.Context, call kit.Call, args *prometheusv1.Silence) (*silence, []alert, error) {
	length, err := parseDuration("duration", args.GetDuration())
	if err != nil {
		return nil, nil, err
	}
	wanted, err := parseMatchers(args.GetMatchers())
	switch {
	case err != nil:
		return nil, nil, err
	case length > c.MaxSilence:
		return nil, nil, kit.Invalidf("duration: a silence here lasts at most %s", model.Duration(c.MaxSilence))
	case length%time.Minute != 0:
		return nil, nil, kit.Invalidf("duration: must be whole minutes")
	case !wanted.nameSomething():
		return nil, nil, kit.Invalidf("matchers: one must use = or =~ with a value that can't be empty, or unrelated alerts would be hidden too")
	}
	alerts, now, err := c.alertsAndClock(ctx, call, wanted)
	return &silence{Matchers: wanted, StartsAt: now, EndsAt: now.Add(length), Comment: args.GetComment()}, alerts, err
}

// alertsDigest binds an approval to the alerts that were shown, and not to their annotations or times.
func alertsDigest(alerts []alert) string {
	var parts []string
	for _, a := range alerts {
		parts = append(parts, a.Labels.String())
	}
	return digest(parts...)
}

func (s *silence) state(active bool, notHidden int) *prometheusv1.SilenceState {
	return &prometheusv1.SilenceState{Active: active, Matchers: s.Matchers.messages(), Minutes: s.minutes(), Comment: s.Comment, NotHidden: small(notHidden)}
}

func (c *component) previewSilence(ctx context.Context, call kit.Call, args *prometheusv1.Silence) (*kit.Preview, error) {
	s, alerts, err := c.draft(ctx, call, args)
	if err != nil {
		return nil, err
	}
	p := describe(s, alerts)
	p.Summary = fmt.Sprintf("Silence %s for %s, hiding %s now and any that match later", s.Matchers, model.Duration(s.EndsAt.Sub(s.StartsAt)), kit.Count(len(alerts), "alert", "alerts"))
	p.Before, p.After = &prometheusv1.SilenceState{NotHidden: small(len(alerts))}, s.state(true, 0)
	p.Diff = udiff.Unified("/dev/null", "b/silence", "", listing(s, alerts))
	p.Digest, p.Undoable = alertsDigest(alerts), true
	return p, nil
}

func (c *component) applySilence(ctx context.Context, call kit.Call, args *prometheusv1.Silence, approved string) (any, error) {
	s, alerts, err := c.draft(ctx, call, args)
	if err != nil {
		return nil, kit.NothingChanged(err)
	}
	if alertsDigest(alerts) != approved {
		return nil, kit.StateChangedf("the silence would now hide other alerts than its preview listed")
	}
	s.CreatedBy = author(call)
	var made struct {
		ID string `json:"silenceID"`
	}
	if _, err := c.alertmanager.do(ctx, call, request{method: http.MethodPost, path: "/api/v2/silences", body: s}, &made); err != nil {
		return nil, err
	}
	return map[string]string{"id": made.ID, "end": stamp(s.EndsAt)}, nil
}

func (c *component) observeSilence(ctx context.Context, call kit.Call, args *prometheusv1.Silence, trail kit.Trail) (*kit.Observation, error) {
	call = asGate(call)
	wanted, err := parseMatchers(args.GetMatchers())
	if err != nil {
		return nil, err
	}
	all, err := c.silences(ctx, call)
	if err != nil {
		return nil, err
	}
	alerts, err := c.alerts(ctx, call, wanted)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(s silence) bool { return s.CreatedBy == author(call) })
	if i < 0 {
		seen := &kit.Observation{State: &prometheusv1.SilenceState{NotHidden: small(len(alerts))}}
		if len(trail.Result) > 0 { // another member of a cluster may have taken it
			seen.Converging = "Alertmanager took the silence, but doesn't list it"
		}
		return seen, nil
	}
	s := &all[i]
	if err := s.Matchers.prepare(); err != nil {
		return nil, err
	}
	active, notHidden := s.Status.State == "active", len(alerts)-hiddenBy(s.ID, alerts)
	seen := &kit.Observation{State: s.state(active, notHidden), Undo: &prometheusv1.Unsilence{Id: s.ID}, UndoDigest: s.digest()}
	if !s.expired() && (!active || notHidden > 0) {
		seen.Converging = fmt.Sprintf("the silence %s is %s, and leaves %s unhidden", s.ID, s.Status.State, kit.Count(notHidden, "alert", "alerts"))
	}
	return seen, nil
}
