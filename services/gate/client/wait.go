package client

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

const (
	// longestPoll is below the idle time-out of the usual load balancers.
	longestPoll              = 45 * time.Second
	retryPause, longestPause = 200 * time.Millisecond, 2 * time.Second
)

// Pending reports whether an answer names an action that has not ended.
func Pending(answer *gatev1.ProposeResponse) bool {
	outcome := answer.GetOutcome()
	return answer.GetActionId() != "" && (outcome == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL || outcome == gatev1.Outcome_OUTCOME_IN_PROGRESS)
}

// Wait resumes a pending action until it ends, which runs it once it is
// approved. It outlasts a restart of the gate. When ctx ends first, it returns
// the latest answer, and the action can still be resumed.
func (c *Client) Wait(ctx context.Context, answer *gatev1.ProposeResponse) (*gatev1.ProposeResponse, error) {
	for Pending(answer) && ctx.Err() == nil {
		next, err := c.Gate.Resume(ctx, &gatev1.ResumeRequest{ActionId: answer.GetActionId(), Wait: durationpb.New(longestPoll)})
		switch {
		case err == nil && next.GetCode() == gatev1.Code_CODE_AUDIT_UNAVAILABLE: // says nothing about the action
		case err == nil && !Pending(next):
			return next, nil
		case err == nil:
			answer = next
		case ctx.Err() == nil && !passing(err) && status.Code(err) != codes.DeadlineExceeded:
			return answer, err
		}
		sleep(ctx, retryPause)
	}
	return answer, nil
}
