package accessor

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/telemetry"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

const service = "interlock.adapter.v1.AdapterService/"

type method[In, Out any] func(context.Context, In, ...grpc.CallOption) (Out, error)

// call makes one RPC, with a deadline and within the trace.
func call[In, Out any](ctx context.Context, timeout time.Duration, name string, rpc method[In, Out], in In) (Out, error) {
	ctx, span := telemetry.Client(ctx, name)
	defer span.End()
	telemetry.DescribeRPC(span, "grpc", name)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out, err := rpc(telemetry.Inject(ctx), in)
	if err != nil {
		telemetry.Fail(span, status.Code(err).String())
	}
	return out, err
}

// ask is call for the RPCs that change nothing, whose failures are plain refusals.
func ask[In any, Out interface{ GetFailure() *adapterv1.Failure }](ctx context.Context, timeout time.Duration, name string, rpc method[In, Out], in In) (none Out, err error) {
	out, err := call(ctx, timeout, name, rpc, in)
	switch {
	case err != nil:
		if stopped, ok := errors.AsType[*refusal.Error](context.Cause(ctx)); ok {
			return none, stopped
		}
		return none, unusable(err)
	case out.GetFailure() != nil:
		return none, refusal.FromAdapter(out.GetFailure())
	}
	return out, nil
}

func unusable(cause error) error {
	message := "the component's adapter can't be reached or gave no usable answer; try again later"
	if status.Code(cause) == codes.DeadlineExceeded {
		message = "the component's adapter didn't answer in time; ask for less, or try again later"
	}
	return refusal.New(gatev1.Code_CODE_ADAPTER_UNAVAILABLE, "%s", message).Because(cause)
}
