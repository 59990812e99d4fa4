package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/services/gate/internal/audit"
)

const (
	// A batch is bounded so that a stop never waits long for the lock.
	batchEntries = 512
	batchBytes   = 8 << 20
	// patience is how long a read waits for its record before it goes on.
	patience = 2500 * time.Millisecond
	// longestPause bounds the time that a busy replica leaves the lock to others.
	longestPause = 4 * time.Millisecond
	// retryPause is the time between tries at a store that is failing.
	retryPause = 100 * time.Millisecond
)

var errClosed = errors.New("it is closed")

// entry is a record on its way into the log, perhaps with a change.
type entry struct {
	record *audit.Record
	change *Change // nil for a record that may wait
	err    error   // set before done is closed
	done   chan struct{}
	// sentIn is the last batch that had it. written means that one which seemed to fail did not.
	sentIn  int64
	written bool
}

func (e *entry) size() int {
	const fixed = 512
	return fixed + len(e.record.GetDetailJson()) + len(e.record.GetEvidenceJson())
}

// queue holds what waits for the next transaction.
type queue struct {
	wake     chan struct{}
	maxBytes int

	mu      sync.Mutex
	entries []*entry
	bytes   int   // of the entries that are queued or being written
	lost    int   // records that didn't fit, and aren't yet recorded as lost
	failure error // of the last transaction
	writing []*entry
	counts  Backlog
}

// Backlog says how the writing of records keeps up, since the store was opened.
type Backlog struct {
	// Lag is the age of the oldest record that is not yet durable.
	Lag                    time.Duration
	Written, Commits, Lost int64
}

// Backlog doesn't count the records of [Store.Govern], which never wait.
func (s *Store) Backlog() Backlog {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	backlog := q.counts
	for _, entries := range [][]*entry{q.entries, q.writing} {
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.record != nil }); i >= 0 {
			backlog.Lag = time.Since(entries[i].record.GetTime().AsTime())
		}
	}
	return backlog
}

func (q *queue) init(maxBytes int) {
	q.wake = make(chan struct{}, 1)
	q.maxBytes = maxBytes
}

// Pending is a record that was appended but may not be durable yet.
type Pending struct{ done <-chan struct{} }

// Wait returns once the record is durable, or the store has proved down or slow.
func (p Pending) Wait(ctx context.Context) {
	if p.done == nil {
		return
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-p.done:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Append queues a record that must not hold up its call. While the store is
// down it waits in a bounded buffer; past that it is lost, and the loss is
// recorded. The store owns the record from here on.
func (s *Store) Append(record *audit.Record) Pending {
	q, e := &s.queue, &entry{record: record, done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure == nil {
		// Each such caller is waiting, so the limit on calls in flight bounds these.
		q.push(e)
		return Pending{e.done}
	}
	if q.bytes+e.size() > q.maxBytes {
		q.lost++
		q.counts.Lost++
	} else {
		q.push(e)
	}
	return Pending{}
}

// Commit makes a change and its record durable together, or neither. The error
// is the guard's, [ErrConflict], [ErrKeyTaken] or [ErrUnavailable].
//
// It takes no context: once a change is queued, its caller must learn what
// became of it. The wait is bounded by the time-out of a transaction.
func (s *Store) Commit(change Change) error {
	written := change.written()
	for _, action := range written {
		body, err := proto.Marshal(action)
		if err != nil {
			return err
		}
		change.bodies = append(change.bodies, body)
	}
	q, e := &s.queue, &entry{record: change.Record, change: &change, done: make(chan struct{})}
	q.mu.Lock()
	failure := q.failure
	if failure == nil {
		q.push(e)
	}
	q.mu.Unlock()
	if failure != nil {
		return unavailable(failure)
	}
	<-e.done
	if e.err == nil {
		for _, action := range written {
			action.Version++
		}
	}
	return e.err
}

// Problem returns why the store can't be written to or read, or nil.
func (s *Store) Problem() error {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	if s.queue.failure != nil {
		return unavailable(s.queue.failure)
	}
	return s.follower.problem()
}

func (q *queue) push(e *entry) {
	q.entries = append(q.entries, e)
	q.bytes += e.size()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// writeBatches is the only goroutine that takes from the queue.
func (s *Store) writeBatches(ctx context.Context) {
	for {
		batch := s.queue.take()
		if len(batch) == 0 && s.queue.lastFailure() == nil {
			select {
			case <-s.queue.wake:
				continue
			case <-ctx.Done():
				if s.queue.closeIfEmpty() {
					return
				}
				continue
			}
		}
		began := time.Now()
		err := s.writeBatch(context.WithoutCancel(ctx), batch)
		wasFailing := s.queue.lastFailure() != nil
		waiting := s.queue.finish(batch, err)
		switch {
		case err == nil && wasFailing:
			s.log.InfoContext(ctx, "the store takes writes again")
		case err == nil && s.shared && len(batch) > 1:
			// Busy replicas take turns, so that all write fewer and larger batches.
			time.Sleep(min(2*time.Since(began), longestPause))
		case err != nil && ctx.Err() != nil:
			s.log.ErrorContext(ctx, "audit records are lost: the store was down at shutdown", "records", waiting, "error", err)
			return
		case err != nil:
			if !wasFailing {
				s.log.ErrorContext(ctx, "the store can't be written to: mutations are refused, and the records of reads wait", "error", err)
			}
			time.Sleep(retryPause)
		}
	}
}

func (q *queue) take() []*entry {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lost > 0 && q.failure == nil {
		q.push(&entry{record: audit.Event("audit.loss", "system:gate", audit.Fields{"records": q.lost})})
		q.lost = 0
	}
	count, bytes := 0, 0
	for ; count < min(len(q.entries), batchEntries) && bytes < batchBytes; count++ {
		bytes += q.entries[count].size()
	}
	q.writing = q.entries[:count:count]
	if q.entries = q.entries[count:]; len(q.entries) == 0 {
		q.entries = nil // lets go of the records
	}
	return q.writing
}

// finish releases those who wait for a batch. After a failure it releases
// everyone: changes fail, and records go back into the queue. It returns how
// many records are still not durable.
func (q *queue) finish(batch []*entry, failure error) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure, q.writing = failure, nil; failure != nil {
		batch, q.entries = append(batch, q.entries...), nil
	} else {
		q.counts.Commits++
	}
	for _, e := range batch {
		switch {
		case failure == nil:
			if q.bytes -= e.size(); e.err == nil && e.record != nil {
				q.counts.Written++
			}
		case e.change == nil:
			q.entries = append(q.entries, e)
		default:
			q.bytes -= e.size()
			e.err = unavailable(failure)
		}
		if e.done != nil {
			close(e.done)
		}
		if e.change == nil {
			e.done = nil
		}
	}
	return len(q.entries) + q.lost
}

func (q *queue) lastFailure() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failure
}

func (q *queue) closeIfEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.entries) == 0 {
		q.failure = errClosed
	}
	return len(q.entries) == 0
}
