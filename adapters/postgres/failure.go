package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// uncertain is an error after which a change may have been made.
type uncertain struct{ cause error }

func (u uncertain) Error() string { return u.cause.Error() }

// uncertainUnlessRefused knows that a server which is going down may have committed first.
func uncertainUnlessRefused(err error) error {
	if refused, ok := errors.AsType[*pgconn.PgError](err); err == nil || ok && refused.SeverityUnlocalized == "ERROR" {
		return err
	}
	return uncertain{err}
}

// unfit reports that a change doesn't fit the state. If it did when it was previewed, that has changed.
type unfit struct{ message string }

func (u unfit) Error() string { return u.message }

func unfitf(format string, args ...any) error { return unfit{fmt.Sprintf(format, args...)} }

func changedIfUnfit(err error) error {
	if _, ok := errors.AsType[unfit](err); ok {
		return kit.StateChangedf("%v", err)
	}
	return err
}

func badCredential(message string) error {
	return &kit.Failure{Kind: adapterv1.FailureKind_FAILURE_KIND_CREDENTIAL_UNAVAILABLE, Message: message}
}

// failure relies on the rollback: all but the uncertain changed nothing.
func failure(err error) error {
	switch err.(type) { //nolint:errorlint // these are never wrapped
	case nil, uncertain, *kit.Failure:
		return err
	case unfit:
		return kit.Rejectedf("%v", err)
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return kit.Rejectedf("a row is over %d bytes; select less of it", maxRowBytes)
	}
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return kit.Unavailablef("the database gave no answer: %v", err)
	}
	// The detail is left out: it can quote a whole row, masked columns too.
	message := strings.TrimSpace(fmt.Sprintf("%s (SQLSTATE %s) %s", refused.Message, refused.Code, refused.Hint))
	switch code := refused.Code; {
	case strings.HasPrefix(code, "28"):
		return badCredential("the database refused the adapter's credential (SQLSTATE " + code + ")")
	case code == "40001" && !strings.Contains(refused.Routine, "Recovery") && refused.Routine != "ProcessInterrupts":
		return kit.StateChangedf("someone else changed the rows at the same moment")
	case code == "55P03":
		return kit.Unavailablef("another session holds a lock that this needs; postgres_activity shows which (SQLSTATE %s)", code)
	case strings.HasPrefix(code, "08") && code != "08P01", strings.HasPrefix(code, "40"), strings.HasPrefix(code, "53"), strings.HasPrefix(code, "57P"):
		return kit.Unavailablef("%s", message)
	default:
		return kit.Rejectedf("%s", message)
	}
}
