package pipeline

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

func TestProposalIsRefusedUnlessALayerAnswers(t *testing.T) {
	for name, judge := range map[string]func(*Kernel, context.Context, *proposal) error{
		"a panic":   func(*Kernel, context.Context, *proposal) error { panic("bug") },
		"no answer": func(*Kernel, context.Context, *proposal) error { return nil },
	} {
		k := &Kernel{layers: []layer{{name, all, judge}}, timers: []func(time.Duration){func(time.Duration) {}}}
		if err := k.run(t.Context(), &proposal{}); err == nil {
			t.Errorf("%s let the proposal through", name)
		}
	}
}

func TestMismatchNamesThePlaceAndKeepsNumbersExact(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": 1, "b": [true]}`, `{"b":[true],"a":1}`, ""},
		{`{"n": 9007199254740993}`, `{"n": 9007199254740992}`, "n: expected 9007199254740993, observed 9007199254740992"},
		{`{"f": [{"p": "x"}]}`, `{"f": [{"p": "y"}]}`, `f[0].p: expected "x", observed "y"`},
		{`{"a": null}`, `{}`, `the state: expected {"a":null}, observed {}`},
		{`{"a": [1]}`, `{"a": [1, 2]}`, "a: expected [1], observed [1,2]"},
		{`{}`, ``, "the state is not JSON"},
	} {
		if got := mismatch(c[0], c[1]); got != c[2] {
			t.Errorf("%s against %s: want %q, got %q", c[0], c[1], c[2], got)
		}
	}
}

// A caller's Resume tends a step too, and must give a slow adapter the time that the sweep does.
func TestRunningActionIsNotSettledWithinTheClockSlack(t *testing.T) {
	k := &Kernel{} // settling would need its parts
	k.Tend(t.Context(), &gatev1.Action{Id: "a", State: ledger.Executing, Deadline: timestamppb.Now()})
	if _, settling := k.tending.Load("a"); settling {
		t.Error("it is being settled")
	}
	k.executing.Wait()
}
