package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// moment is a flag that takes a time, or an age.
type moment struct{ into **timestamppb.Timestamp }

const momentForms = "an age such as 90m or 30d, a UTC date such as 2027-01-31, or an RFC 3339 time"

func (moment) Type() string   { return "when" }
func (moment) String() string { return "" }

func (m moment) Set(text string) error {
	at, err := parseMoment(strings.TrimSpace(text))
	*m.into = timestamppb.New(at)
	return err
}

func parseMoment(text string) (time.Time, error) {
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Now().UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be " + momentForms)
}
