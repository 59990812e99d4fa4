package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"github.com/interlock/interlock/adapters/kit"
	prometheusv1 "github.com/interlock/interlock/gen/interlock/tools/prometheus/v1"
)

// digest leaves the alerts out, so that a silence can be undone whatever has fired since.
func (s *silence) digest() string {
	return digest(s.ID, s.Matchers.String(), stamp(s.StartsAt), stamp(s.EndsAt), s.CreatedBy, s.Comment, strconv.FormatBool(s.expired()))
}

// standing reads a silence, the alerts that it matches, and how it stands toward them.
func (c *component) standing(ctx context.Context, call kit.Call, id string) (*silence, []alert, *prometheusv1.UnsilenceState, error) {
	s, err := c.silence(ctx, call, id)
	if err != nil {
		return nil, nil, nil, err
	}
	alerts, err := c.alerts(ctx, call, s.Matchers)
	return s, alerts, &prometheusv1.UnsilenceState{Expired: s.expired(), Hidden: small(hiddenBy(id, alerts))}, err
}

func (c *component) previewUnsilence(ctx context.Context, call kit.Call, args *prometheusv1.Unsilence) (*kit.Preview, error) {
	s, alerts, before, err := c.standing(ctx, call, args.GetId())
	if err != nil {
		return nil, err
	}
	p := describe(s, alerts)
	p.Before, p.After, p.Digest = before, &prometheusv1.UnsilenceState{Expired: true}, s.digest()
	if p.Summary = fmt.Sprintf("The silence of %s has expired already", s.Matchers); !s.expired() {
		p.Summary = fmt.Sprintf("Expire the silence of %s, which hides %s", s.Matchers, kit.Count(int(before.GetHidden()), "alert", "alerts"))
		p.Diff = udiff.Unified("a/silence", "/dev/null", listing(s, alerts), "")
	}
	return p, nil
}

func (c *component) applyUnsilence(ctx context.Context, call kit.Call, args *prometheusv1.Unsilence, approved string) (any, error) {
	s, err := c.silence(ctx, call, args.GetId())
	switch {
	case err != nil:
		err = kit.NothingChanged(err)
	case s.digest() != approved:
		err = kit.StateChangedf("the silence has been edited or has expired since its preview")
	case !s.expired():
		_, err = c.alertmanager.do(ctx, call, request{method: http.MethodDelete, path: silencePath(s.ID)}, nil)
	}
	return map[string]string{"id": args.GetId()}, err
}

func (c *component) observeUnsilence(ctx context.Context, call kit.Call, args *prometheusv1.Unsilence, trail kit.Trail) (*kit.Observation, error) {
	_, _, state, err := c.standing(ctx, asGate(call), args.GetId())
	if err != nil {
		return nil, err
	}
	seen := &kit.Observation{State: state}
	if len(trail.Result) > 0 && (!state.GetExpired() || state.GetHidden() > 0) {
		seen.Converging = "Alertmanager took the expiry, but still applies the silence"
	}
	return seen, nil
}
