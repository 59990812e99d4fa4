package store

import (
	"context"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// locked is a transaction that holds the head of the chain.
type locked struct {
	tx
	head *adminv1.Head
	// control is the state as it stands under the lock.
	control *control.State
}

// withLock is the only way to write. What look asks for is read under the lock,
// in the same round trip.
func (s *Store) withLock(ctx context.Context, look func(tx), do func(context.Context, locked) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.engine.write(ctx, func(t tx) error {
		known := s.Control()
		if look != nil {
			look(t)
		}
		head, version, err := readHead(ctx, immediate{t})
		if err != nil {
			return err
		}
		state, err := s.controlAt(ctx, immediate{t}, known, version)
		if err != nil {
			return err
		}
		return do(ctx, locked{t, head, state})
	})
}

func readHead(ctx context.Context, q querier) (head *adminv1.Head, controlVersion int64, err error) {
	head = &adminv1.Head{}
	err = queryOne(ctx, q, "SELECT seq, hash, control_version FROM head", nil, &head.Seq, &head.Hash, &controlVersion)
	return head, controlVersion, err
}

// writeBatch judges each change in turn, and writes those that pass with a few
// statements, however many there are.
func (s *Store) writeBatch(ctx context.Context, batch []*entry) error {
	var ledger *ledger
	look := func(t tx) {
		ledger = s.readLedger(t, batch)
		findWritten(t, batch)
	}
	return s.withLock(ctx, look, func(_ context.Context, l locked) error {
		records := make([]*audit.Record, 0, len(batch))
		for _, e := range batch {
			if e.change != nil {
				e.err = ledger.admit(e.change, l.control)
			}
			if e.err == nil && e.record != nil && !e.written {
				records = append(records, e.record)
			}
		}
		ledger.write(l)
		l.appendRecords(records...)
		return nil
	})
}

// findWritten marks the records of an earlier try that committed, although its
// answer was lost. They would otherwise be in the log twice.
func findWritten(t tx, batch []*entry) {
	for _, e := range batch {
		if e.change == nil && e.record.GetHash() != "" {
			t.ask("SELECT seq FROM audit_log WHERE seq = $1 AND hash = $2", []any{e.record.GetSeq(), e.record.GetHash()}, func(row) error {
				e.written = true
				return nil
			})
		}
	}
}
