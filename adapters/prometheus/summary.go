package prometheus

import (
	"cmp"
	"slices"

	"github.com/interlock/interlock/adapters/kit"
)

// A series is cut into the most stretches that let all series fit. Past the fewest, they are paged.
const mostStretches, fewestStretches = 128, 4

// overview is about every series, including those on other pages.
type overview struct {
	Time     string   `json:"time,omitempty"`
	Start    string   `json:"start,omitempty"`
	End      string   `json:"end,omitempty"`
	Step     string   `json:"step,omitempty"`
	Steps    int      `json:"steps,omitzero"`
	Series   int      `json:"series"`
	Min      *extreme `json:"min,omitempty"`
	Max      *extreme `json:"max,omitempty"`
	WithNaN  int      `json:"series_with_nan,omitzero"`
	Warnings []string `json:"warnings,omitempty"`
}

type extreme struct {
	Labels labels `json:"labels"`
	Point  point  `json:"point"`
}

type shownValue struct {
	Labels labels `json:"labels"`
	Value  any    `json:"value"`
}

type shownSeries struct {
	Labels  labels  `json:"labels"`
	Samples int     `json:"samples"`
	Min     any     `json:"min"`
	Max     any     `json:"max"`
	Mean    any     `json:"mean"`
	Thinned bool    `json:"thinned,omitzero"`
	Points  []point `json:"points"`
}

func (s *series) show(stretches int) any {
	if s.Instant != nil {
		return shownValue{s.Labels, number(s.Instant.value)}
	}
	kept := thin(s.Points, stretches)
	return shownSeries{s.Labels, len(s.Points), number(s.low.value), number(s.high.value), number(mean(s.Points)), len(kept) < len(s.Points), kept}
}

// summarise puts the highest series first, so that a spike isn't left for a later page.
func summarise(call kit.Call, from cursor, about overview, all []*series) (kit.Result, error) {
	sortByText(all, func(s *series) string { return s.Labels.String() })
	longest := 0
	for _, s := range all {
		low, high := extremes(s.Points)
		s.low, s.high, longest = s.Points[low], s.Points[high], max(longest, len(s.Points))
		if slices.ContainsFunc(s.Points, isNaN) {
			about.WithNaN++
		}
		if isNaN(s.low) {
			continue
		}
		if about.Min == nil || s.low.value < about.Min.Point.value {
			about.Min = &extreme{shortenAll(call, s.Labels), s.low}
		}
		if about.Max == nil || s.high.value > about.Max.Point.value {
			about.Max = &extreme{shortenAll(call, s.Labels), s.high}
		}
	}
	about.Series = len(all)
	slices.SortStableFunc(all, func(a, b *series) int { return cmp.Compare(b.high.value, a.high.value) })

	// Each try costs a page of encoding, so the first is one that may well fit.
	const bytesPerStretch = 2 * len(`["2027-01-31T12:00:00Z",1],`)
	stretches := min(mostStretches, call.MaxBytes/bytesPerStretch/max(1, len(all)-from.offset))
	for ; ; stretches /= 2 {
		stretches = max(stretches, fewestStretches)
		result, err := fill(call, from, about, all, func(s *series) any { return s.show(stretches) })
		if err == nil && !result.Truncated || stretches == fewestStretches || longest <= 2*fewestStretches {
			return result, err
		}
	}
}
