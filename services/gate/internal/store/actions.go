package store

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// readTimeout bounds a read on a call's path, so a hung database can't hold the call.
const readTimeout = 2 * time.Second

// Action returns the action with this id.
func (s *Store) Action(ctx context.Context, id string) (*gatev1.Action, error) {
	return s.oneAction(ctx, "id = $1", id)
}

// ActionByKey returns the action that a key is bound to.
func (s *Store) ActionByKey(ctx context.Context, key string) (*gatev1.Action, error) {
	return s.oneAction(ctx, "id = (SELECT action_id FROM action_keys WHERE key = $1)", key)
}

func (s *Store) oneAction(ctx context.Context, test, value string) (*gatev1.Action, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	actions, err := s.queryActions(ctx, " WHERE "+test, []any{value})
	if err != nil {
		return nil, err
	}
	if len(actions) == 0 {
		return nil, ErrNotFound
	}
	return actions[0], nil
}

// ActionFilter selects actions. Zero fields match all.
type ActionFilter struct {
	States               []gatev1.ActionState
	Principal, Component string
	// Before continues below this id.
	Before string
	// Unfinished selects those that have a deadline.
	Unfinished bool
	// DueBy selects those whose deadline has come by then.
	DueBy time.Time
}

// Actions yields actions, newest first. It holds no connection between them.
func (s *Store) Actions(ctx context.Context, filter ActionFilter) iter.Seq2[*gatev1.Action, error] {
	return func(yield func(*gatev1.Action, error) bool) {
		for {
			where := filter.conditions()
			page, err := s.queryActions(ctx, fmt.Sprintf("%s ORDER BY id DESC LIMIT %d", &where, defaultPage+1), where.args)
			if err != nil {
				yield(nil, err)
			}
			if len(page) == 0 {
				return
			}
			for _, action := range page {
				if filter.Before = action.GetId(); !yield(action, nil) {
					return
				}
			}
		}
	}
}

// CountUnfinished counts the actions in a state that isn't final.
func (s *Store) CountUnfinished(ctx context.Context, state gatev1.ActionState) (count int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	where := ActionFilter{Unfinished: true, States: []gatev1.ActionState{state}}.conditions()
	err = queryOne(ctx, s.engine, "SELECT count(*) FROM actions"+where.String(), where.args, &count)
	return count, err
}

func (f ActionFilter) conditions() conditions {
	var where conditions
	where.addIfSet("principal = %s", f.Principal)
	where.addIfSet("component = %s", f.Component)
	where.addIfSet("id < %s", f.Before)
	if f.Unfinished || !f.DueBy.IsZero() {
		where.tests = append(where.tests, "deadline > 0")
	}
	if !f.DueBy.IsZero() {
		where.add("deadline <= %s", f.DueBy.UnixMicro())
	}
	if len(f.States) > 0 {
		var states []string
		for _, state := range f.States {
			states = append(states, fmt.Sprint(int32(state)))
		}
		where.tests = append(where.tests, "state IN ("+strings.Join(states, ", ")+")")
	}
	return where
}

func (s *Store) queryActions(ctx context.Context, clauses string, args []any) ([]*gatev1.Action, error) {
	var actions []*gatev1.Action
	bytes := 0
	err := s.engine.query(ctx, "SELECT version, body FROM actions"+clauses, args, func(r row) error {
		var version uint32
		var body []byte
		if err := r.Scan(&version, &body); err != nil {
			return err
		}
		action := &gatev1.Action{}
		if err := proto.Unmarshal(body, action); err != nil {
			return err
		}
		action.Version = version
		actions = append(actions, action)
		if bytes += len(body); bytes >= pageBytes {
			return errEnough
		}
		return nil
	})
	if err != nil {
		return nil, unavailable(err)
	}
	return actions, nil
}
