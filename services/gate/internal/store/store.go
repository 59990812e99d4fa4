// Package store keeps all of the gate's state: the audit log and its evidence,
// the ledger of actions, and the control state.
//
// Every write takes one lock, the row that holds the head of the chain, and
// appends a record in the same transaction. So nothing changes unrecorded, and
// the order of the log is the order of events. There are three ways to write:
//
//   - [Store.Append] adds a record that may wait for the store to recover.
//   - [Store.Commit] moves an action, if a guard agrees, or fails at once.
//   - [Store.Govern] edits the control state.
//
// The first two share transactions: whatever queued during one goes into the next.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the store is unavailable")

// ErrNotFound reports that nothing has the given id.
var ErrNotFound = errors.New("not found")

// ErrInUse reports that a store which was to be opened alone is not.
var ErrInUse = errors.New("another process has it open; stop the gate first")

// writeTimeout bounds a transaction, including its wait for the lock.
const writeTimeout = 3 * time.Second

// Store is safe for concurrent use.
type Store struct {
	engine   engine
	log      *slog.Logger
	queue    queue
	follower follower
	waiters  sync.Map // of *waiter
	// id and batches are this process's row of writersTable.
	id      string
	batches int64
	// lastSeq is where its last batch ended. shared means that another writer came before that one.
	lastSeq int64
	shared  bool

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Options say which store to open.
type Options struct {
	// URL names a PostgreSQL database. Without one, Path names a SQLite file.
	URL, Path string
	// MustExist refuses to create a SQLite file, and Alone to open one that is in use.
	MustExist, Alone bool
	// BufferBytes bounds the records that wait while the store is down.
	BufferBytes int
	Log         *slog.Logger
}

// Open opens a store and brings its schema up to date.
func Open(ctx context.Context, options Options) (*Store, error) {
	open := openSQLite
	if options.URL != "" {
		open = openPostgres
	}
	engine, err := open(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	s := &Store{engine: engine, log: options.Log, id: rand.Text()}
	s.queue.init(options.BufferBytes)
	s.follower.changed = make(chan struct{})
	if err := s.Refresh(ctx); err != nil {
		return nil, errors.Join(err, engine.close())
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { s.writeBatches(ctx) })
	s.running.Go(func() { s.followControl(ctx) })
	s.running.Go(func() { s.wakeWaiters(ctx) })
	return s, nil
}

// Close writes what is queued, if it can, and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	return s.engine.close()
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
