package cli

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock/interlock/internal/moment"
)

// momentFlag takes a time, or an age.
type momentFlag struct{ into **timestamppb.Timestamp }

const momentForms = moment.Forms

func (momentFlag) Type() string   { return "when" }
func (momentFlag) String() string { return "" }

func (m momentFlag) Set(text string) error {
	at, err := moment.Parse(text)
	*m.into = timestamppb.New(at)
	return err
}
