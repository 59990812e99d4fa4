package store

import (
	"context"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// locked is a transaction that holds the head of the chain.
type locked struct {
	tx
	head *adminv1.Head
	// control is the state as it stands under the lock.
	control *control.State
}

// withLock reads, decides and writes with no other writer in between. What
// look asks for is read under the lock, in the same round trip.
func (s *Store) withLock(ctx context.Context, look func(tx), do func(context.Context, locked) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.engine.write(ctx, func(t tx) error {
		if look != nil {
			look(t)
		}
		head, state, err := s.readState(ctx, immediate{t})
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
