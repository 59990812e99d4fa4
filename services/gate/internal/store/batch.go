package store

import (
	"context"
	"maps"
	"slices"

	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// writersTable has the number of each process's last batch. It tells whether a
// batch whose answer was lost did commit, and keeps one that is late from committing.
var writersTable = table{"writers", "id, batch", "ON CONFLICT (id) DO UPDATE SET batch = excluded.batch"}

// guess is a batch that was judged without the lock, on what is nearly always
// so: the control state hasn't moved, nor has any action, and new keys are free.
type guess struct {
	writer         string
	batch          int64
	controlVersion int64
	// versions are those that the stored actions must have.
	versions map[string]uint32
	ledger   *ledger
	records  []*audit.Record
}

// guesser is an engine whose round trips are worth saving.
type guesser interface {
	// writeIfTrue also returns the record that the batch came after.
	writeIfTrue(context.Context, guess) (after int64, written bool, _ error)
}

// writeBatch judges each change in turn, and writes those that pass with a few
// statements, however many there are.
func (s *Store) writeBatch(ctx context.Context, batch []*entry) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	s.batches++
	if engine, ok := s.engine.(guesser); ok && s.queue.lastFailure() == nil {
		if g, ok := s.guess(batch); ok {
			if after, written, err := engine.writeIfTrue(ctx, g); written || err != nil {
				s.shared, s.lastSeq = after != s.lastSeq, after+int64(len(g.records))
				return err
			}
		}
	}
	var ledger *ledger
	var committed int64
	look := func(t tx) {
		ledger = s.readLedger(t, batch)
		t.ask("SELECT batch FROM writers WHERE id = $1", []any{s.id}, func(r row) error { return r.Scan(&committed) })
	}
	return s.withLock(ctx, look, func(_ context.Context, l locked) error {
		for _, e := range batch {
			e.written = e.written || e.sentIn > 0 && e.sentIn == committed
		}
		records := s.judge(batch, ledger, l.control)
		ledger.write(l)
		l.appendRecords(records...)
		l.insert(writersTable, [][]any{{s.id, s.batches}})
		return nil
	})
}

// guess declines a batch that would refuse anything, since a refusal must rest on what is stored.
func (s *Store) guess(batch []*entry) (guess, bool) {
	state, versions := s.Control(), map[string]uint32{}
	for _, e := range batch {
		if e.change == nil {
			continue
		}
		if e.change.KeysOnly || len(e.change.Release) > 0 || e.change.Charge != nil || e.change.Refund || e.change.Reconcile {
			return guess{}, false
		}
		for _, action := range e.change.written() {
			if action.GetVersion() > 0 {
				versions[action.GetId()] = action.GetVersion()
			}
		}
	}
	l := &ledger{versions: maps.Clone(versions), keys: map[string]string{}}
	g := guess{s.id, s.batches, state.Version, versions, l, s.judge(batch, l, state)}
	return g, !slices.ContainsFunc(batch, func(e *entry) bool { return e.err != nil })
}

// judge returns the records to write.
func (s *Store) judge(batch []*entry, l *ledger, state *control.State) []*audit.Record {
	records := make([]*audit.Record, 0, len(batch))
	for _, e := range batch {
		if e.change != nil {
			e.err = l.admit(e.change, state)
		}
		if e.err == nil && e.record != nil && !e.written {
			records, e.sentIn = append(records, e.record), s.batches
		}
	}
	return records
}
