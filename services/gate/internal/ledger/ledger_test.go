package ledger_test

import (
	"testing"
	"time"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/ledger"
)

func canMove(from, to gatev1.ActionState) (moved bool) {
	defer func() { moved = recover() == nil }()
	ledger.Move(&gatev1.Action{State: from}, to)
	return
}

func TestCompletedFollowsOnlyVerifyingAndNothingRunsTwice(t *testing.T) {
	t.Parallel()
	for number := range gatev1.ActionState_name {
		from := gatev1.ActionState(number)
		if canMove(from, ledger.Completed) != (from == ledger.Verifying) {
			t.Errorf("%s → COMPLETED", from)
		}
		if canMove(from, ledger.Executing) != (from == ledger.PolicyChecked || from == ledger.Approved) {
			t.Errorf("%s → EXECUTING", from)
		}
	}
}

func TestIDsSortByTime(t *testing.T) {
	t.Parallel()
	previous := ""
	for step := time.Microsecond; step < 100*365*24*time.Hour; step *= 2 {
		id := ledger.New(time.Unix(1.7e9, 0).Add(step)).GetId()
		if id <= previous {
			t.Fatalf("%s follows %s", id, previous)
		}
		previous = id
	}
}

func TestHashTellsWherePartsEnd(t *testing.T) {
	t.Parallel()
	if ledger.IdempotencyKey("agent:a", "", "bc") == ledger.IdempotencyKey("agent:ab", "", "c") {
		t.Error("two principals share a key")
	}
}
