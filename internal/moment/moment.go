// Package moment reads a time as people write it.
package moment

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Forms says what [Parse] takes.
const Forms = "an age such as 90m or 30d, a UTC date such as 2027-01-31, or an RFC 3339 time"

// Parse counts an age back from now.
func Parse(text string) (time.Time, error) { return ParseAt(text, time.Now()) }

// ParseAt counts an age back from the given time.
func ParseAt(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be " + Forms)
}
