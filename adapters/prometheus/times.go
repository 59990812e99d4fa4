package prometheus

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/moment"
)

const (
	defaultSpan = time.Hour
	// maxSteps is Prometheus's own limit.
	maxSteps = 11000
	// Outside these a bare number is more likely an age with no unit, or milliseconds.
	minUnix, maxUnix = 1e8, 1e11
)

// parseTime adds Prometheus's and Grafana's spellings to those of the other tools.
func parseTime(field, text string, now time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" || text == "now" {
		return now, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= minUnix && seconds < maxUnix {
		return time.UnixMilli(int64(seconds*1000 + 0.5)), nil
	}
	plain := strings.TrimPrefix(strings.TrimPrefix(text, "now-"), "-")
	if age, err := model.ParseDuration(plain); err == nil {
		return now.Add(-time.Duration(age)), nil
	}
	at, err := moment.ParseAt(text, now)
	if err != nil {
		return at, kit.Invalidf("%s: must be now, Unix seconds (not milliseconds), %s", field, moment.Forms)
	}
	return at, nil
}

func parseDuration(field, text string) (time.Duration, error) {
	length, err := model.ParseDuration(strings.TrimSpace(text))
	if err != nil || length <= 0 {
		return 0, kit.Invalidf("%s: must be a length of time with its unit, such as 5m or 1h30m", field)
	}
	return time.Duration(length), nil
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.999Z") }

type span struct{ start, end time.Time }

func parseSpan(start, end string, now time.Time) (s span, err error) {
	if s.end, err = parseTime("end", end, now); err != nil {
		return s, err
	}
	if s.start = s.end.Add(-defaultSpan); start != "" {
		s.start, err = parseTime("start", start, now)
	}
	if err == nil && !s.start.Before(s.end) {
		err = kit.Invalidf("start: %s is not before the end, %s", stamp(s.start), stamp(s.end))
	}
	return s, err
}

// step is as fine as it can be, since Prometheus never looks between two steps.
func (s span) step(text string, usual time.Duration) (time.Duration, error) {
	finest := (s.end.Sub(s.start)/maxSteps + time.Second).Truncate(time.Second)
	if text == "" {
		return max(usual, finest), nil
	}
	step, err := parseDuration("step", text)
	if s.end.Sub(s.start)/cmp.Or(step, finest) > maxSteps {
		err = kit.Invalidf("step: gives more than %d points; use %s or more, or leave it out", maxSteps, model.Duration(finest))
	}
	return step, err
}
