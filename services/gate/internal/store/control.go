package store

import (
	"context"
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
	var before, next *control.State
	err := s.withLock(ctx, nil, func(ctx context.Context, l locked) (err error) {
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
		next, err = readControl(ctx, immediate{l}, version)
		return err
	})
	switch {
	case refusal != nil:
		return refusal
	case err == nil && next != nil:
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
	asked, known := time.Now(), s.Control()
	_, version, err := readHead(ctx, q)
	if err == nil {
		// Objects read now may be newer than version. Then they are just read again.
		_, err = s.controlAt(ctx, q, known, version)
	}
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

// controlAt returns the state of a version that was read after this replica held known.
func (s *Store) controlAt(ctx context.Context, q querier, known *control.State, version int64) (*control.State, error) {
	if state := s.Control(); state != nil && state.Version == version {
		return state, nil
	}
	state, err := readControl(ctx, q, version)
	if err != nil {
		return nil, unavailable(err)
	}
	s.follower.publish(known, state)
	return state, nil
}

func readControl(ctx context.Context, q querier, version int64) (*control.State, error) {
	var objects []proto.Message
	err := q.query(ctx, "SELECT type, body FROM control ORDER BY type, name", nil, func(r row) error {
		var name string
		var body []byte
		if err := r.Scan(&name, &body); err != nil {
			return err
		}
		messageType, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
		if err != nil {
			return fmt.Errorf("control object %s: %w", name, err)
		}
		objects = append(objects, messageType.New().Interface())
		return proto.Unmarshal(body, objects[len(objects)-1])
	})
	if err != nil {
		return nil, err
	}
	return control.New(version, objects)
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
