package kit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const (
	applied    = adapterv1.ApplyStatus_APPLY_STATUS_APPLIED
	notApplied = adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED
	unknown    = adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN
)

func TestDescribeNamesCredentialsWithoutTheirValues(t *testing.T) {
	r := unreachable(t).start(t, adaptertest.FloorUp)
	got, err := r.Client.Describe(t.Context(), &adapterv1.DescribeRequest{})
	must(t, err)
	if references := strings.Join(got.GetComponents()[0].GetCredentialReferences(), " "); references != "file:"+r.path("read")+" file:"+r.path("write") {
		t.Error(references)
	}
}

func TestEachRPCRunsOnlyToolsOfItsOwnEffect(t *testing.T) {
	r := unreachable(t).start(t, adaptertest.FloorDown)
	for name, failure := range map[string]*adapterv1.Failure{
		"Read of a Mutate":        r.Read(r.changeCall()).GetFailure(),
		"Read of an unknown tool": r.Read(r.Call("git_status", "")).GetFailure(),
		"Apply of an unknown one": r.Apply(r.Call("git_status", ""), "").GetFailure(),
		"Preview of a Read":       r.Preview(r.readCall()).GetFailure(),
		"Apply of a Read":         r.Apply(r.readCall(), "").GetFailure(),
		"Observe of a Read":       r.Observe(r.readCall(), "", "").GetFailure(),
	} {
		if failure.GetKind() != adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS {
			t.Errorf("%s: got %v", name, failure)
		}
	}
}

func TestRefusedChangeNeverReachesTheTool(t *testing.T) {
	for kind, c := range map[adapterv1.FailureKind]struct {
		mode  string
		spoil func(*adapterv1.Call)
	}{
		adapterv1.FailureKind_FAILURE_KIND_WRITE_FLOOR:       {adaptertest.FloorUp, func(*adapterv1.Call) {}},
		adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE:      {adaptertest.FloorDown, func(c *adapterv1.Call) { c.Scope = nil }},
		adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE:       {adaptertest.FloorDown, func(c *adapterv1.Call) { c.Component = "other" }},
		adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS: {adaptertest.FloorDown, func(c *adapterv1.Call) { c.ArgsJson = `{"branch":"b","force":true}` }},
	} {
		r := unreachable(t).start(t, c.mode)
		call := r.changeCall()
		c.spoil(call)
		preview, apply := r.Preview(call), r.Apply(call, "")
		if preview.GetFailure().GetKind() != kind || apply.GetFailure().GetKind() != kind || apply.GetStatus() != notApplied {
			t.Errorf("got %v and %v, want %v", preview, apply, kind)
		}
	}
}

func TestApplyIsCertainOfFailureOnlyWhereTheToolIs(t *testing.T) {
	for err, want := range map[error]adapterv1.ApplyStatus{
		nil: applied,
		fmt.Errorf("push: %w", kit.StateChangedf("moved")): notApplied,
		errors.New("connection reset"):                     unknown,
		context.DeadlineExceeded:                           unknown,
	} {
		r := returning(nil, err).start(t, adaptertest.FloorDown)
		if got := r.Apply(r.changeCall(), ""); got.GetStatus() != want {
			t.Errorf("%v: got %v, want %v", err, got, want)
		}
	}
}

func change(deadline *timestamppb.Timestamp) *adapterv1.ApplyRequest {
	call := &adapterv1.Call{Component: "demo", Tool: "git_delete_branch", ArgsJson: `{"branch":"b"}`, Scope: []string{"*"}, ActionId: "action"}
	return &adapterv1.ApplyRequest{Call: call, Deadline: deadline}
}

func TestApplyThatIsLateCancelledOrWithoutDeadlineNeverBegins(t *testing.T) {
	service, err := open(t, unreachable(t).adapter())
	must(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for deadline, ctx := range map[*timestamppb.Timestamp]context.Context{
		timestamppb.New(time.Now().Add(-time.Second)): t.Context(),
		timestamppb.New(time.Now().Add(time.Hour)):    cancelled,
		nil: t.Context(),
	} {
		if got, err := service.Apply(ctx, change(deadline)); err != nil || got.GetStatus() != notApplied {
			t.Errorf("%v: got %v, %v", deadline, got, err)
		}
	}
}

func TestObserveWaitsForItsApplyWhichEndsAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service, err := open(t, fake(func(ctx context.Context, call kit.Call) (any, error) {
			if call.Credential == writeSecret {
				<-ctx.Done()
			}
			return nil, ctx.Err()
		}).adapter())
		must(t, err)
		deadline := time.Now().Add(time.Minute)
		request := change(timestamppb.New(deadline))
		go func() { _, _ = service.Apply(t.Context(), request) }()
		synctest.Wait()

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		observe := &adapterv1.ObserveRequest{Call: request.GetCall()}
		if got, _ := service.Observe(impatient, observe); !strings.Contains(got.GetFailure().GetMessage(), "still being applied") {
			t.Errorf("during Apply: got %v", got)
		}
		if got, _ := service.Observe(t.Context(), observe); got.GetFailure() != nil || !time.Now().Equal(deadline) {
			t.Errorf("got %v, %v before the deadline", got, time.Until(deadline))
		}
	})
}
