package prometheus

import (
	"math"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"testing/quick"
)

func forAll(t *testing.T, runs int, holds func(*rand.Rand) bool) {
	t.Helper()
	must(t, quick.Check(func(seed int64) bool { return holds(rand.New(rand.NewSource(seed))) }, &quick.Config{MaxCount: runs, Rand: rand.New(rand.NewSource(12))}))
}

// Near every point that is left out, one at least as high and one at least as low are kept.
func TestThinningHidesNoSpikeDipOrNaN(t *testing.T) {
	t.Parallel()
	forAll(t, 500, func(r *rand.Rand) bool {
		points, stretches := make([]point, 1+r.Intn(1500)), 1+r.Intn(mostStretches)
		for i := range points {
			points[i] = point{int64(i), r.NormFloat64()}
		}
		for range r.Intn(12) {
			points[r.Intn(len(points))].value = []float64{1e3 * r.Float64(), -1e3 * r.Float64(), math.NaN(), math.Inf(1), math.Inf(-1)}[r.Intn(5)]
		}
		kept, reach := thin(points, stretches), int64(len(points)/stretches)
		for i, k := range kept {
			if math.Float64bits(k.value) != math.Float64bits(points[k.millis].value) || i > 0 && k.millis <= kept[i-1].millis {
				return false
			}
		}
		for _, p := range points {
			var above, below, nan bool
			for _, k := range kept {
				if k.millis >= p.millis-reach && k.millis <= p.millis+reach {
					above, below, nan = above || k.value >= p.value, below || k.value <= p.value, nan || isNaN(k)
				}
			}
			if isNaN(p) && !nan || !isNaN(p) && (!above || !below) {
				return false
			}
		}
		return len(kept) <= 3*stretches+2 && kept[0].millis == 0 && kept[len(kept)-1].millis == int64(len(points)-1)
	})
}

func TestAPreviewListsExactlyWhatAlertmanagerThenHides(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	values := []string{"a", "ab", "b", "a.", "A", "é", "a\nb"}
	for _, x := range values {
		m.fire(labels{"alertname": "T", "x": x}, labels{"alertname": "T", "y": x}, labels{"alertname": "T", "x": x, "y": "a"})
	}
	s, some := serveAlerts(t, m.url), 0
	values = append(values, "", "a|b", "a|", ".*", ".+", "(?i)a", "(?s)a.b", "^a", "b$")
	forAll(t, 60, func(r *rand.Rand) bool {
		parts := []string{"alertname", "=", "T"}
		for range 1 + r.Intn(2) {
			parts = append(parts, []string{"x", "y"}[r.Intn(2)], []string{"=", "!=", "=~", "!~"}[r.Intn(4)], values[r.Intn(len(values))])
		}
		p, id, undo := s.change(s.Call("alerts_silence", silenceArgs("5m", parts...)))
		defer s.change(s.Call(undo.GetTool(), undo.GetArgsJson()))
		all := m.alerts()
		if n := hiddenBy(id, all); n > 0 && n < len(all) {
			some++
		}
		return !slices.ContainsFunc(all, func(a alert) bool {
			return strings.Contains(p.GetDiff(), "+hides   "+a.Labels.String()+"\n") != slices.Contains(a.Status.SilencedBy, id)
		})
	})
	if some < 20 {
		t.Errorf("only %d silences told one alert from another", some)
	}
}
