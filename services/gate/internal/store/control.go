package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
)

// pollInterval is how often a replica asks whether the control state has moved.
const pollInterval = 50 * time.Millisecond

// follower is this replica's copy of the control state.
type follower struct {
	state     atomic.Pointer[control.State]
	confirmed atomic.Pointer[time.Time]

	mu      sync.Mutex
	changed chan struct{}
	failure error
}

// Control returns the control state as last seen.
func (s *Store) Control() *control.State { return s.follower.state.Load() }

// ControlAge says how long ago the store last confirmed [Store.Control].
func (s *Store) ControlAge() time.Duration { return time.Since(*s.follower.confirmed.Load()) }

// ControlChanged returns a channel that is closed at the next change.
func (s *Store) ControlChanged() <-chan struct{} {
	s.follower.mu.Lock()
	defer s.follower.mu.Unlock()
	return s.follower.changed
}

// Govern edits the control state. decide sees it under the lock, and its error
// is returned as it is. This replica sees the edit by the time Govern returns.
//
// It doesn't queue behind other writes, so it works under any load.
func (s *Store) Govern(ctx context.Context, decide func(*control.State) (control.Edit, error)) error {
	var refusal error
	var before *control.State
	var after stateRows
	err := s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		var edit control.Edit
		if edit, refusal = decide(l.control); refusal != nil || edit.Record == nil {
			return refusal
		}
		// With the time in it, no version is used twice, even by a database that was restored.
		version := max(l.control.Version+1, time.Now().UnixMicro())
		if err := l.applyEdit(edit, version); err != nil {
			return err
		}
		before = l.control
		l.ask(stateQuery, []any{before.Version}, after.add)
		return nil
	})
	if refusal != nil || err != nil || before == nil {
		return cmp.Or(refusal, unavailable(err))
	}
	next, err := control.New(after.version, after.objects)
	if err == nil {
		s.follower.publish(before, next)
	}
	return unavailable(err)
}

// Record makes a governance event durable, or fails.
func (s *Store) Record(ctx context.Context, event *adminv1.Record) error {
	return s.Govern(ctx, func(*control.State) (control.Edit, error) { return control.Edit{Record: event}, nil })
}

var (
	controlTable = table{"control", "type, name, body", "ON CONFLICT (type, name) DO UPDATE SET body = excluded.body"}
	bundlesTable = table{"bundles", "revision, body", "ON CONFLICT DO NOTHING"}
)

func (l locked) applyEdit(edit control.Edit, version int64) error {
	for _, object := range edit.Remove {
		l.exec("DELETE FROM control WHERE type = $1 AND name = $2", string(proto.MessageName(object)), control.Key(object))
	}
	for _, object := range edit.Put {
		body, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, object)
		if err != nil {
			return err
		}
		if files, ok := object.(*adminv1.PolicyFiles); ok {
			// Bundles are large and kept for good, so they aren't part of the state.
			l.insert(bundlesTable, [][]any{{files.GetRevision(), body}})
		} else {
			l.insert(controlTable, [][]any{{string(proto.MessageName(object)), control.Key(object), body}})
		}
	}
	l.exec("UPDATE head SET control_version = $1", version)
	l.appendRecords(edit.Record)
	l.announceEdit()
	return nil
}

// PolicyFiles returns a bundle that was once active.
func (s *Store) PolicyFiles(ctx context.Context, revision string) (*adminv1.PolicyFiles, error) {
	var body []byte
	if err := queryOne(ctx, s.engine, "SELECT body FROM bundles WHERE revision = $1", []any{revision}, &body); err != nil {
		return nil, err
	}
	files := &adminv1.PolicyFiles{}
	return files, proto.Unmarshal(body, files)
}

// Refresh brings [Store.Control] up to date.
func (s *Store) Refresh(ctx context.Context) error { return s.refresh(ctx, s.engine) }

func (s *Store) refresh(ctx context.Context, q querier) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	asked := time.Now()
	_, _, err := s.readState(ctx, q)
	if err == nil {
		s.follower.confirmed.Store(&asked)
	}
	return err
}

func (s *Store) followControl(ctx context.Context) {
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, pollInterval)
		s.engine.awaitEdit(waiting)
		cancel()
		err := s.refresh(ctx, s.engine.watcher())
		s.follower.mu.Lock()
		s.follower.failure = err
		s.follower.mu.Unlock()
	}
}

// readState reads the head and, in the same query, the control state if it is not the one that this replica has.
func (s *Store) readState(ctx context.Context, q querier) (*adminv1.Head, *control.State, error) {
	known, found := s.Control(), &stateRows{}
	if err := q.query(ctx, stateQuery, []any{versionOf(known)}, found.add); err != nil || found.head == nil {
		return nil, nil, unavailable(cmp.Or(err, errors.New("the table head is empty")))
	}
	if found.version == versionOf(known) {
		return found.head, known, nil
	}
	state, err := control.New(found.version, found.objects)
	if err == nil {
		s.follower.publish(known, state)
	}
	return found.head, state, unavailable(err)
}

func versionOf(state *control.State) int64 {
	if state == nil {
		return -1
	}
	return state.Version
}

const stateQuery = `SELECT '', '', CAST(NULL AS bytea), seq, hash, control_version FROM head
	UNION ALL SELECT type, name, body, 0, '', 0 FROM control WHERE (SELECT control_version FROM head) <> $1 ORDER BY 1, 2`

// stateRows gathers the answer to stateQuery.
type stateRows struct {
	head    *adminv1.Head
	version int64
	objects []proto.Message
}

func (s *stateRows) add(r row) error {
	var (
		kind, name, hash string
		body             []byte
		seq, version     int64
	)
	if err := r.Scan(&kind, &name, &body, &seq, &hash, &version); err != nil || kind == "" {
		s.head, s.version = &adminv1.Head{Seq: seq, Hash: hash}, version
		return err
	}
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(kind))
	if err != nil {
		return fmt.Errorf("control object %s: %w", kind, err)
	}
	s.objects = append(s.objects, messageType.New().Interface())
	return proto.Unmarshal(body, s.objects[len(s.objects)-1])
}

// publish takes an older state only in place of one that was known before it
// was read: the database has then been restored, or has failed over.
func (f *follower) publish(known, state *control.State) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if current := f.state.Load(); current == known || current.Version < state.Version {
		f.state.Store(state)
		close(f.changed)
		f.changed = make(chan struct{})
	}
}

func (f *follower) problem() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}
