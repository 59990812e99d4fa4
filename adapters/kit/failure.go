package kit

import (
	"errors"
	"fmt"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// Failure is an error that says why a call certainly changed nothing. Its
// message is redacted and shown to the caller.
type Failure struct {
	Kind    adapterv1.FailureKind
	Message string
}

func (f *Failure) Error() string { return f.Message }

func failf(kind adapterv1.FailureKind, format string, args ...any) error {
	return &Failure{kind, fmt.Sprintf(format, args...)}
}

// Rejectedf reports that the system said no: not found, forbidden, in conflict.
func Rejectedf(format string, args ...any) error {
	return failf(adapterv1.FailureKind_FAILURE_KIND_REJECTED, format, args...)
}

// Unavailablef reports that the system gave no usable answer, before any write was sent.
func Unavailablef(format string, args ...any) error {
	return failf(adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE, format, args...)
}

// Invalidf reports an argument that is wrong whatever the state. Start with the field's name.
func Invalidf(format string, args ...any) error {
	return failf(adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS, format, args...)
}

// OutOfScopef reports a name that leads outside the caller's namespaces.
func OutOfScopef(format string, args ...any) error {
	return failf(adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE, format, args...)
}

// StateChangedf reports that the state no longer has the digest that Apply was given.
func StateChangedf(format string, args ...any) error {
	return failf(adapterv1.FailureKind_FAILURE_KIND_STATE_CHANGED, format, args...)
}

// NothingChanged marks an error that came before any write took effect.
func NothingChanged(err error) error {
	if _, certain := errors.AsType[*Failure](err); err == nil || certain {
		return err
	}
	return Unavailablef("%v", err)
}

const maxFailureBytes = 2 << 10

// failure puts any error into the form that the gate gets.
func (c Call) failure(err error) *adapterv1.Failure {
	kind := adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE
	if failure, ok := errors.AsType[*Failure](err); ok {
		kind = failure.Kind
	}
	message, _ := cut(c.clean(err.Error()), maxFailureBytes)
	return &adapterv1.Failure{Kind: kind, Message: message}
}
