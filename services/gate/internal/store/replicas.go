package store

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// ReplicaLife is how long a replica counts as running after it was heard from.
const ReplicaLife = 15 * time.Second

var replicasTable = table{"replicas", "name, seen, body", "ON CONFLICT (name) DO UPDATE SET seen = excluded.seen, body = excluded.body"}

// Announce stores what a replica says of itself, and forgets those that have gone silent.
func (s *Store) Announce(ctx context.Context, replica *adminv1.Replica) error {
	body, err := proto.Marshal(replica)
	if err != nil {
		return err
	}
	return unavailable(s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		l.insert(replicasTable, [][]any{{replica.GetName(), replica.GetSeen().AsTime().UnixMicro(), body}})
		l.exec("DELETE FROM replicas WHERE seen <= $1", time.Now().Add(-ReplicaLife).UnixMicro())
		return nil
	}))
}

// Replicas lists those that are running, by name.
func (s *Store) Replicas(ctx context.Context) (all []*adminv1.Replica, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := s.engine.query(ctx, "SELECT body FROM replicas WHERE seen > $1 ORDER BY name", []any{time.Now().Add(-ReplicaLife).UnixMicro()}, func(r row) error {
		var body []byte
		if err := r.Scan(&body); err != nil {
			return err
		}
		all = append(all, &adminv1.Replica{})
		return proto.Unmarshal(body, all[len(all)-1])
	})
	return all, unavailable(err)
}
