// Package refusal is the error with which a layer says no.
package refusal

import (
	"errors"
	"fmt"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// Error is a refusal, or a failure that certainly changed nothing.
type Error struct {
	Code gatev1.Code
	// Message is for the caller. It says what to do next, and shows nothing
	// that the caller may not read.
	Message string
	// Cause is for the log alone.
	Cause error
	// RetryAfter, if set, is when the call would fit its limit.
	RetryAfter time.Duration
}

// New returns a refusal.
func New(code gatev1.Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Because adds the private cause.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

func (e *Error) Error() string { return e.Message }

// Outcome tells a call that was stopped from one that the far side failed.
func (e *Error) Outcome() gatev1.Outcome {
	switch e.Code {
	case gatev1.Code_CODE_SYSTEM_REJECTED, gatev1.Code_CODE_SYSTEM_UNAVAILABLE, gatev1.Code_CODE_ADAPTER_UNAVAILABLE:
		return gatev1.Outcome_OUTCOME_FAILED
	default:
		return gatev1.Outcome_OUTCOME_REFUSED
	}
}

// Passing reports whether the same call may well succeed later, or on another replica.
func (e *Error) Passing() bool {
	switch e.Code {
	case gatev1.Code_CODE_SYSTEM_UNAVAILABLE, gatev1.Code_CODE_ADAPTER_UNAVAILABLE, gatev1.Code_CODE_CREDENTIAL_UNAVAILABLE,
		gatev1.Code_CODE_AUDIT_UNAVAILABLE, gatev1.Code_CODE_INTERNAL, gatev1.Code_CODE_WRITE_FLOOR, gatev1.Code_CODE_BUDGET, gatev1.Code_CODE_RATE_LIMITED:
		return true
	default:
		return false
	}
}

// Of makes a refusal of any error, so that nothing unforeseen lets a call through.
func Of(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	if errors.Is(err, store.ErrUnavailable) {
		return New(gatev1.Code_CODE_AUDIT_UNAVAILABLE, "the gate can't use its store, and does nothing that it can't record; try again later").Because(err)
	}
	return New(gatev1.Code_CODE_INTERNAL, "the gate went wrong and refused the call; its log has the cause").Because(err)
}

// FromAdapter translates an adapter's failure.
func FromAdapter(failure *adapterv1.Failure) *Error {
	code := gatev1.Code_CODE_SYSTEM_UNAVAILABLE
	switch failure.GetKind() {
	case adapterv1.FailureKind_FAILURE_KIND_REJECTED:
		code = gatev1.Code_CODE_SYSTEM_REJECTED
	case adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS:
		code = gatev1.Code_CODE_INVALID_ARGUMENTS
	case adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE:
		code = gatev1.Code_CODE_OUT_OF_SCOPE
	case adapterv1.FailureKind_FAILURE_KIND_STATE_CHANGED:
		code = gatev1.Code_CODE_STATE_CHANGED
	case adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE:
		code = gatev1.Code_CODE_CREDENTIAL_UNAVAILABLE
	case adapterv1.FailureKind_FAILURE_KIND_WRITE_FLOOR:
		code = gatev1.Code_CODE_WRITE_FLOOR
	case adapterv1.FailureKind_FAILURE_KIND_STOPPED:
		code = gatev1.Code_CODE_STOPPED
	}
	return New(code, "%s", failure.GetMessage())
}
