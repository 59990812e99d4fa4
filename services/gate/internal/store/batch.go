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

// withLock is the only way to write.
func (s *Store) withLock(ctx context.Context, do func(context.Context, locked) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.engine.write(ctx, func(t tx) error {
		head, version, err := readHead(ctx, t)
		if err != nil {
			return err
		}
		state, err := s.controlAt(ctx, t, version)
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
	return s.withLock(ctx, func(ctx context.Context, l locked) error {
		ledger, err := s.readLedger(ctx, l, batch)
		if err != nil {
			return err
		}
		records := make([]*audit.Record, 0, len(batch))
		for _, e := range batch {
			if e.change != nil {
				e.err = ledger.admit(e.change, l.control)
			}
			if e.err == nil && e.record != nil {
				records = append(records, e.record)
			}
		}
		if err := ledger.write(ctx, l); err != nil {
			return err
		}
		return l.appendRecords(ctx, records...)
	})
}
