// Package lease keeps credentials good while calls use them, and ends each
// only after its last call.
package lease

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"
)

// Source fetches a credential.
type Source func(context.Context) (Grant, error)

// ErrWithdrawn is a source's word that a stored secret is gone or forbidden.
var ErrWithdrawn = errors.New("can't be had")

// Grant is a credential as it was issued.
type Grant struct {
	Value string
	// Life counts from when the source was asked.
	Life time.Duration
	// Recheck, if set, is the longest time before the source is asked again.
	Recheck time.Duration
	// Renew, if set, returns the life from now on.
	Renew func(context.Context) (time.Duration, error)
	// Revoke, if set, ends the credential early.
	Revoke func(context.Context) error
	// Parent, if set, is a lease that this one dies with. The grant takes over the hold on it.
	Parent *Lease
}

// Lease is a credential that is in use. A nil one stands for no credential.
type Lease struct {
	grant  Grant
	tally  *Tally
	issued time.Time
	ends   atomic.Pointer[time.Time]
	// dropped is closed once new calls no longer get this lease.
	dropped chan struct{}
}

// Value is the secret.
func (l *Lease) Value() string {
	if l == nil {
		return ""
	}
	return l.grant.Value
}

// Release ends one hold on the lease.
func (l *Lease) Release() {
	if l != nil {
		l.tally.release(l.grant.Value)
	}
}

func (l *Lease) endAt(end time.Time) { l.ends.Store(&end) }

func (l *Lease) expires() time.Time {
	end := *l.ends.Load()
	if parent := l.grant.Parent; parent != nil && parent.expires().Before(end) {
		return parent.expires()
	}
	return end
}

// usableFor stops short of the end, so that a call doesn't begin with a
// credential that dies on the way.
func (l *Lease) usableFor() time.Duration {
	return time.Until(l.expires()) - min(l.grant.Life/10, time.Second)
}

// untilDue leaves half of the life for calls in flight, and for an outage.
func (l *Lease) untilDue() time.Duration {
	wait := time.Until(*l.ends.Load()) / 2
	if l.grant.Recheck > 0 {
		wait = min(wait, l.grant.Recheck)
	}
	return max(wait, leastPause)
}

// orphaned is closed once the parent is on its way out.
func (l *Lease) orphaned() <-chan struct{} {
	if l.grant.Parent == nil {
		return nil
	}
	return l.grant.Parent.dropped
}

// renew reports whether the lease has its full life again.
func (l *Lease) renew(ctx context.Context) bool {
	select {
	case <-l.orphaned():
		return false
	default:
	}
	if l.grant.Renew == nil {
		return false
	}
	asked := time.Now()
	life, err := l.grant.Renew(ctx)
	if err != nil {
		return false
	}
	l.endAt(asked.Add(life))
	return life >= l.grant.Life
}

// CheckValue refuses what can't be sent as a credential.
func CheckValue(value string) error {
	switch {
	case value == "":
		return errors.New("is empty")
	case !utf8.ValidString(value), strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("must be one line of UTF-8 text")
	}
	return nil
}
