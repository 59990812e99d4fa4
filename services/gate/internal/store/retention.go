package store

import (
	"context"
	"errors"
	"fmt"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// rowsAtOnce keeps each deletion short, since it holds the lock.
const rowsAtOnce = 2000

// EraseEvidence deletes some of what a recorded purge covers, past a record. It
// returns how much, and the last record that it reached. It is done when that is none.
func (s *Store) EraseEvidence(ctx context.Context, purge audit.Purge, purgeSeq, pastSeq int64) (count, reached int64, _ error) {
	var where conditions
	if purge.ActionID != "" {
		where.add("action_id <> '' AND action_id = %s", purge.ActionID)
	} else {
		where.add("time < %s", purge.Before.UnixMicro())
	}
	where.add("audit_log.seq < %s", purgeSeq)
	where.add("audit_log.seq > %[1]s AND evidence.seq > %[1]s", pastSeq)
	covered := "SELECT seq FROM evidence JOIN audit_log USING (seq)"
	err := s.engine.query(ctx, fmt.Sprintf("%s%s ORDER BY seq LIMIT %d", covered, &where, rowsAtOnce), where.args, func(r row) error {
		count++
		return r.Scan(&reached)
	})
	if err != nil || count == 0 {
		return 0, pastSeq, unavailable(err)
	}
	where.add("audit_log.seq <= %[1]s AND evidence.seq <= %[1]s", reached)
	return count, reached, unavailable(s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		l.exec("DELETE FROM evidence WHERE seq IN ("+covered+where.String()+")", where.args...)
		return nil
	}))
}

// Scrub overwrites what the database still keeps of deleted data, as far as it can.
func (s *Store) Scrub(ctx context.Context) error { return s.engine.scrub(ctx) }

// Archive removes the records after one place and up to another, which the
// caller has put in a file. A gate's own database role can't do it.
func (s *Store) Archive(ctx context.Context, by string, after int64, through *adminv1.Head, progress func(done, total int64)) error {
	err := s.withLock(ctx, nil, func(ctx context.Context, l locked) error {
		if _, archived, err := readEnds(ctx, immediate{l}); err != nil {
			return err
		} else if archived.GetSeq() != after {
			return errors.New("someone else archived a part of the log meanwhile")
		}
		l.exec("UPDATE head SET archived_seq = $1, archived_hash = $2", through.GetSeq(), through.GetHash())
		l.appendRecords(audit.ArchiveRecord(by, through))
		return nil
	})
	// This starts at the first row there is, in case an earlier run was cut short.
	var seq int64
	if err == nil {
		err = queryOne(ctx, s.engine, "SELECT min(seq) FROM audit_log", nil, &seq)
	}
	for first := seq; err == nil && seq <= through.GetSeq(); seq += rowsAtOnce {
		last := min(seq+rowsAtOnce-1, through.GetSeq())
		err = s.withLock(ctx, nil, func(_ context.Context, l locked) error {
			l.exec("DELETE FROM evidence WHERE seq BETWEEN $1 AND $2", seq, last)
			l.exec("DELETE FROM audit_log WHERE seq BETWEEN $1 AND $2", seq, last)
			return nil
		})
		progress(last-first+1, through.GetSeq()-first+1)
	}
	return err
}
