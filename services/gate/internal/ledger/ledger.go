// Package ledger is the life of an action: its id, its keys, and the moves that
// it can make between states.
package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

// The states of an action.
const (
	Requested        = gatev1.ActionState_ACTION_STATE_REQUESTED
	PolicyChecked    = gatev1.ActionState_ACTION_STATE_POLICY_CHECKED
	AwaitingApproval = gatev1.ActionState_ACTION_STATE_AWAITING_APPROVAL
	Approved         = gatev1.ActionState_ACTION_STATE_APPROVED
	Executing        = gatev1.ActionState_ACTION_STATE_EXECUTING
	Verifying        = gatev1.ActionState_ACTION_STATE_VERIFYING
	Completed        = gatev1.ActionState_ACTION_STATE_COMPLETED
	Refused          = gatev1.ActionState_ACTION_STATE_REFUSED
	Expired          = gatev1.ActionState_ACTION_STATE_EXPIRED
	Stepping         = gatev1.ActionState_ACTION_STATE_STEPPING
	Finished         = gatev1.ActionState_ACTION_STATE_FINISHED
	Abandoned        = gatev1.ActionState_ACTION_STATE_ABANDONED
)

// moves lists where each state can lead. A state that isn't listed is final.
var moves = map[gatev1.ActionState][]gatev1.ActionState{
	Requested:        {PolicyChecked},
	PolicyChecked:    {AwaitingApproval, Executing, Stepping},
	Stepping:         {Finished, Abandoned},
	AwaitingApproval: {Approved, Refused, Expired},
	Approved:         {Executing, AwaitingApproval, Refused, Expired},
	Executing:        {Verifying},
	Verifying:        {Completed},
}

// New returns an action that was requested at the given time. Ids sort by time.
func New(requested time.Time) *gatev1.Action {
	const randomLetters = 10
	return &gatev1.Action{
		Id:      FirstID(requested) + strings.ToLower(rand.Text()[:randomLetters]),
		State:   Requested,
		History: []*gatev1.Transition{{State: Requested, Time: timestamppb.New(requested)}},
	}
}

// FirstID sorts after the ids of all actions that were requested earlier, and before the others.
func FirstID(requested time.Time) string {
	const width = 11
	digits := strconv.FormatInt(max(requested.UnixMicro(), 0), 32)
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}

// Move takes an action to its next state. Any other move is a bug, and panics.
func Move(action *gatev1.Action, to gatev1.ActionState) {
	if !slices.Contains(moves[action.GetState()], to) {
		panic(fmt.Sprintf("action %s can't move from %s to %s", action.GetId(), action.GetState(), to))
	}
	action.State = to
	action.History = append(action.History, &gatev1.Transition{State: to, Time: timestamppb.Now()})
	if moves[to] == nil {
		action.Deadline = nil
	}
}

// Waiting reports whether an action may still run, but hasn't been dispatched.
func Waiting(action *gatev1.Action) bool {
	return action.GetState() == AwaitingApproval || action.GetState() == Approved
}

// Running reports whether an action was dispatched and has no receipt yet.
func Running(action *gatev1.Action) bool {
	return action.GetState() == Executing || action.GetState() == Verifying
}

// Effect is that of an action's tool.
func Effect(action *gatev1.Action) tool.Effect {
	row, _ := table.Lookup(action.GetTool())
	return row.Effect
}

// Overdue reports whether an action's present state has run out.
func Overdue(action *gatev1.Action) bool {
	return action.GetDeadline() != nil && !time.Now().Before(action.GetDeadline().AsTime())
}

// IdempotencyKey scopes a caller's key to its principal, and to the person that it works for.
func IdempotencyKey(principal, originator, key string) string {
	return Hash("idempotency", principal, originator, key)
}

// WaitingKey leads an identical proposal to the action that already waits.
func WaitingKey(action *gatev1.Action) string {
	return Hash("waiting", action.GetPrincipal(), action.GetOriginator(), action.GetFingerprint())
}

// Hash is a SHA-256 over parts, each with its length, so no two lists share one.
func Hash(parts ...string) string {
	input := make([]byte, 0, 512)
	for _, part := range parts {
		input = append(binary.BigEndian.AppendUint64(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:])
}

// Pending reports whether an outcome will be followed by another.
func Pending(outcome gatev1.Outcome) bool {
	return outcome == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL || outcome == gatev1.Outcome_OUTCOME_IN_PROGRESS
}
