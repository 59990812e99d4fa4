package prometheus

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/kit"
)

// point is a sample, which Prometheus writes as [SECONDS, "VALUE"].
type point struct {
	millis int64
	value  float64
}

// UnmarshalJSONFrom reads tokens, since one reply can hold a million points.
func (p *point) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var numbers [4]float64
	for i, kind := range [4]jsontext.Kind{'[', '0', '"', ']'} {
		token, err := in.ReadToken()
		switch {
		case err == nil && token.Kind() != kind:
			err = strconv.ErrSyntax
		case err == nil && (kind == '0' || kind == '"'):
			numbers[i], err = strconv.ParseFloat(token.String(), 64)
		}
		if err != nil {
			return err
		}
	}
	*p = point{int64(math.Round(numbers[1] * 1000)), numbers[2]}
	return nil
}

// MarshalJSON gives [TIME, VALUE].
func (p point) MarshalJSON() ([]byte, error) {
	return kit.Encode([]any{stamp(time.UnixMilli(p.millis)), number(p.value)})
}

// number is text for the values that JSON lacks: NaN, +Inf and -Inf.
func number(value float64) any {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return value
}

// extremes finds the lowest and the highest point, which are NaN only if all are.
func extremes(points []point) (low, high int) {
	for i, p := range points {
		if p.value < points[low].value || math.IsNaN(points[low].value) {
			low = i
		}
		if p.value > points[high].value || math.IsNaN(points[high].value) {
			high = i
		}
	}
	return low, high
}

func isNaN(p point) bool { return math.IsNaN(p.value) }

// mean leaves NaN out, as extremes does.
func mean(points []point) float64 {
	var sum, n float64
	for _, p := range points {
		if !isNaN(p) {
			sum, n = sum+p.value, n+1
		}
	}
	return sum / n
}

// thin cuts points into equal stretches, and keeps each one's lowest, highest
// and first NaN, and both ends. An average or every nth point would hide a spike.
func thin(points []point, stretches int) []point {
	if len(points) <= 2*stretches {
		return points
	}
	keep := []int{0, len(points) - 1}
	for i := range stretches {
		from, to := i*len(points)/stretches, (i+1)*len(points)/stretches
		low, high := extremes(points[from:to])
		keep = append(keep, from+low, from+high)
		if nan := slices.IndexFunc(points[from:to], isNaN); nan >= 0 {
			keep = append(keep, from+nan)
		}
	}
	slices.Sort(keep)
	var kept []point
	for _, i := range slices.Compact(keep) {
		kept = append(kept, points[i])
	}
	return kept
}
