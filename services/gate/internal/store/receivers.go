package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock/interlock/services/gate/internal/audit"
)

// ErrNotHolder reports that another replica delivers to a receiver.
var ErrNotHolder = errors.New("another replica holds the receiver's lease")

var receiversTable = table{"receivers", "name, seq, holder, held_until, oldest, failures, retry_at", "ON CONFLICT (name) DO NOTHING"}

// Cursor is how far through the log a receiver of notifications is.
type Cursor struct {
	Receiver string
	// Seq is the last record that needs no more delivering.
	Seq int64
	// Holder alone delivers, until HeldUntil.
	Holder    string
	HeldUntil time.Time
	// Oldest is the time of the record being delivered, or zero.
	Oldest time.Time
	// Failures counts the attempts at that record. The next is due at RetryAt.
	Failures int64
	RetryAt  time.Time
}

// FreeFor reports whether a replica may take the lease.
func (c Cursor) FreeFor(holder string) bool {
	return c.Holder == "" || c.Holder == holder || time.Now().After(c.HeldUntil)
}

// AddReceiver starts a receiver at the head of the log, unless it is known.
func (s *Store) AddReceiver(ctx context.Context, name string) error {
	return unavailable(s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		never := time.Time{}.UnixMicro()
		l.insert(receiversTable, [][]any{{name, l.head.GetSeq(), "", time.Now().UnixMicro(), never, int64(0), never}})
		return nil
	}))
}

// Cursors lists every receiver's, by name.
func (s *Store) Cursors(ctx context.Context) ([]Cursor, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return readCursors(ctx, s.engine)
}

func readCursors(ctx context.Context, q querier) (all []Cursor, _ error) {
	err := q.query(ctx, "SELECT "+receiversTable.columns+" FROM receivers ORDER BY name", nil, func(r row) error {
		var c Cursor
		var until, oldest, retry int64
		err := r.Scan(&c.Receiver, &c.Seq, &c.Holder, &until, &oldest, &c.Failures, &retry)
		c.HeldUntil, c.Oldest, c.RetryAt = time.UnixMicro(until), time.UnixMicro(oldest), time.UnixMicro(retry)
		all = append(all, c)
		return err
	})
	return all, unavailable(err)
}

func readCursor(ctx context.Context, q querier, name string) (Cursor, error) {
	all, err := readCursors(ctx, q)
	if i := slices.IndexFunc(all, func(c Cursor) bool { return c.Receiver == name }); err == nil && i >= 0 {
		return all[i], nil
	} else if err == nil {
		err = ErrNotFound
	}
	return Cursor{}, err
}

// ClaimCursor takes a receiver's lease, or returns [ErrNotHolder] or [ErrNotFound].
func (s *Store) ClaimCursor(ctx context.Context, name, holder string, until time.Time) (c Cursor, err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	look := func(q querier) (err error) {
		if c, err = readCursor(ctx, q, name); err == nil && !c.FreeFor(holder) {
			return ErrNotHolder
		}
		return err
	}
	// Replicas that only stand by stay off the lock.
	if err := look(s.engine); err != nil {
		return c, err
	}
	err = s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		if err := look(immediate{l}); err != nil {
			return err
		}
		c.Holder, c.HeldUntil = holder, until
		l.exec("UPDATE receivers SET holder = $1, held_until = $2 WHERE name = $3", holder, until.UnixMicro(), name)
		return nil
	})
	return c, err
}

// SaveCursor stores a cursor together with any records, if the lease is still holder's.
func (s *Store) SaveCursor(ctx context.Context, holder string, c Cursor, records ...*audit.Record) error {
	return s.withLock(ctx, nil, func(ctx context.Context, l locked) error {
		if stored, err := readCursor(ctx, immediate{l}, c.Receiver); errors.Is(err, ErrUnavailable) {
			return err
		} else if stored.Holder != holder {
			return ErrNotHolder
		}
		l.exec("UPDATE receivers SET seq = $1, holder = $2, held_until = $3, oldest = $4, failures = $5, retry_at = $6 WHERE name = $7",
			c.Seq, c.Holder, c.HeldUntil.UnixMicro(), c.Oldest.UnixMicro(), c.Failures, c.RetryAt.UnixMicro(), c.Receiver)
		if len(records) > 0 {
			l.appendRecords(records...)
		}
		return nil
	})
}

// ForgetReceivers drops, with a record, those that no replica has held since a time.
func (s *Store) ForgetReceivers(ctx context.Context, since time.Time, except []string) error {
	return s.withLock(ctx, nil, func(ctx context.Context, l locked) error {
		all, err := readCursors(ctx, immediate{l})
		for _, c := range all {
			if c.HeldUntil.Before(since) && !slices.Contains(except, c.Receiver) {
				l.exec("DELETE FROM receivers WHERE name = $1", c.Receiver)
				l.appendRecords(audit.Event("notification.forget", "system:gate", audit.Fields{"receiver": c.Receiver, "through": c.Seq}))
			}
		}
		return err
	})
}

// Following returns, without evidence, the next records of some kinds, how far it has looked,
// and whether the log goes on. Refusals that concern no action are left out.
func (s *Store) Following(ctx context.Context, after int64, kinds []string) (records []*audit.Record, reached int64, more bool, _ error) {
	const mostScanned, mostReturned = 20_000, 200
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// Records commit in order, so none can turn up below this head later.
	head, _, err := readHead(ctx, s.engine)
	if err != nil || head.GetSeq() <= after {
		return nil, after, false, err
	}
	reached = min(head.GetSeq(), after+mostScanned)
	oneOf, list := s.engine.oneOf(kinds)
	query := fmt.Sprintf(`SELECT seq, time, kind, principal, originator, component, tool, outcome, code, action_id, detail, hash FROM audit_log
		WHERE seq > $2 AND seq <= $3 AND kind %s AND (kind <> 'refusal' OR action_id <> '') ORDER BY seq LIMIT %d`, oneOf, mostReturned)
	err = s.engine.query(ctx, query, []any{list, after, reached}, func(row row) error {
		r, micros := &audit.Record{}, int64(0)
		err := row.Scan(&r.Seq, &micros, &r.Kind, &r.Principal, &r.Originator, &r.Component, &r.Tool, &r.Outcome, &r.Code, &r.ActionId, &r.DetailJson, &r.Hash)
		r.Time = timestamppb.New(time.UnixMicro(micros))
		records = append(records, r)
		return err
	})
	if len(records) == mostReturned {
		reached = records[mostReturned-1].GetSeq()
	}
	return records, reached, reached < head.GetSeq(), unavailable(err)
}
