package store

import (
	"errors"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
)

var (
	// ErrConflict reports that someone else moved the action first.
	ErrConflict = errors.New("the action was moved meanwhile")
	// ErrKeyTaken reports that a key already leads to another action.
	ErrKeyTaken = errors.New("the key belongs to another action")
)

// Change writes the next version of an action.
type Change struct {
	// Action has the version that it was read with, or 0 if it is new.
	Action *gatev1.Action
	// KeysOnly leaves the action as it is stored, whatever its version.
	KeysOnly bool
	// Record is nil only where the action's state stays the same.
	Record *audit.Record
	// Bind and Release list keys that start, and cease, to lead to the action.
	Bind, Release []string
	// Guard, if set, can veto the change. It runs under the lock, so no
	// governance event can come between its answer and the commit.
	Guard func(*control.State) error

	// With, if set, is written too, and neither is unless both have their latest version.
	With *gatev1.Action
	// Charge, if set, counts the action against its principal's budget. Refund takes that back.
	Charge *Charge
	Refund bool
	// Reconcile puts the cost in the action's receipt in place of the one that was charged.
	Reconcile bool

	bodies [][]byte // of [Change.written], encoded before it is queued
}

// written lists the actions that the change writes.
func (c *Change) written() []*gatev1.Action {
	switch {
	case c.KeysOnly:
		return nil
	case c.With != nil:
		return []*gatev1.Action{c.Action, c.With}
	}
	return []*gatev1.Action{c.Action}
}

var (
	actionsTable = table{
		name:       "actions",
		columns:    "id, version, state, principal, component, deadline, body",
		onConflict: "ON CONFLICT (id) DO UPDATE SET version = excluded.version, state = excluded.state, deadline = excluded.deadline, body = excluded.body",
	}
	keysTable = table{name: "action_keys", columns: "key, action_id"}
)

// ledger is the part of the ledger that one batch touches.
type ledger struct {
	versions map[string]uint32  // by action id
	keys     map[string]string  // key → action id
	spent    map[string][]Spent // by principal

	actions, bound, released [][]any
	spendingChanges
}

const versionsByID = "SELECT id, version FROM actions WHERE id "

// readLedger returns a ledger that is filled by the next flush.
func (s *Store) readLedger(t tx, batch []*entry) *ledger {
	var ids, keys []string
	for _, e := range batch {
		if e.change == nil {
			continue
		}
		for _, action := range e.change.written() {
			if action.GetVersion() > 0 {
				ids = append(ids, action.GetId())
			}
		}
		keys = append(keys, e.change.Bind...)
	}
	l := &ledger{versions: map[string]uint32{}, keys: map[string]string{}, spent: map[string][]Spent{}}
	l.readSpending(t, batch)
	if len(ids) > 0 {
		t.ask(lookUp(s.engine, versionsByID, ids, l.versions))
	}
	if len(keys) > 0 {
		t.ask(lookUp(s.engine, "SELECT key, action_id FROM action_keys WHERE key ", keys, l.keys))
	}
	return l
}

// lookUp completes a query of two columns with a test for any of names, and has it fill found.
func lookUp[V any](e engine, query string, names []string, found map[string]V) (sql string, args []any, each func(row) error) {
	test, arg := e.oneOf(names)
	return query + test, []any{arg}, func(r row) error {
		var name string
		var value V
		err := r.Scan(&name, &value)
		found[name] = value
		return err
	}
}

// admit adds a change to the batch, unless it is stale or vetoed.
func (l *ledger) admit(change *Change, state *control.State) error {
	action, written := change.Action, change.written()
	for _, each := range written {
		if l.versions[each.GetId()] != each.GetVersion() {
			return ErrConflict
		}
	}
	for _, key := range change.Bind {
		if holder := l.keys[key]; holder != "" && holder != action.GetId() {
			return ErrKeyTaken
		}
	}
	if change.Guard != nil {
		if err := change.Guard(state); err != nil {
			return err
		}
	}
	if err := l.spend(change); err != nil {
		return err
	}
	for i, each := range written {
		l.put(each, change.bodies[i])
	}
	for _, key := range change.Bind {
		if l.keys[key] == "" {
			l.keys[key] = action.GetId()
			l.bound = append(l.bound, []any{key, action.GetId()})
		}
	}
	for _, key := range change.Release {
		l.released = append(l.released, []any{key, action.GetId()})
	}
	return nil
}

func (l *ledger) put(action *gatev1.Action, body []byte) {
	var deadline int64
	if action.GetDeadline() != nil {
		deadline = action.GetDeadline().AsTime().UnixMicro()
	}
	version := action.GetVersion() + 1
	l.versions[action.GetId()] = version
	l.actions = append(l.actions, []any{action.GetId(), int64(version), int64(action.GetState()), action.GetPrincipal(), action.GetComponent(), deadline, body})
}

func (l *ledger) write(t tx) {
	t.insert(actionsTable, l.actions)
	t.insert(keysTable, l.bound)
	l.writeSpending(t)
	for _, pair := range l.released {
		t.exec("DELETE FROM action_keys WHERE key = $1 AND action_id = $2", pair...)
	}
}
