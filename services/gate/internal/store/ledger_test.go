package store_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// race commits changes at once, spread over two replicas, and counts the winners.
func race(t *testing.T, d *database, loser error, change func() store.Change) int32 {
	replicas := []*store.Store{d.open(), d.open()}
	var won atomic.Int32
	var racing sync.WaitGroup
	for i := range 40 {
		racing.Go(func() {
			if err := replicas[i%2].Commit(change()); err == nil {
				won.Add(1)
			} else if !errors.Is(err, loser) {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	return won.Load()
}

func TestOneVersionOfAnActionHasOneSuccessor(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s, first := d.open(), newChange()
		must(t, s.Commit(first))
		won := race(t, d, store.ErrConflict, func() store.Change { return changeOf(proto.CloneOf(first.Action)) })
		if records := allRecords(t, s, nil); won != 1 || len(records) != 2 {
			t.Errorf("%d won, with %d records", won, len(records))
		}
	})
}

func TestKeyLeadsToOneActionUntilItIsReleased(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		if won := race(t, d, store.ErrKeyTaken, func() store.Change { return newChange("key") }); won != 1 {
			t.Fatalf("%d won", won)
		}
		s := d.open()
		holder, err := s.ActionByKey(t.Context(), "key")
		must(t, err)
		release := changeOf(holder)
		release.Release = []string{"key"}
		must(t, s.Commit(release))
		must(t, s.Commit(newChange("key")))
	})
}

func addComponent(t *testing.T, s *store.Store, name string) {
	must(t, s.Govern(t.Context(), func(*control.State) (control.Edit, error) {
		return control.Edit{Record: record("component.register", name), Put: []proto.Message{&adminv1.Component{Name: name}}}, nil
	}))
}

func TestGuardSeesEveryEarlierEditAndItsVetoLeavesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		here, there := d.open(), d.open()
		veto := errors.New("veto")
		for i := range 10 {
			addComponent(t, there, fmt.Sprint(i))
			change := newChange("key")
			change.Guard = func(state *control.State) error {
				if state.Components[fmt.Sprint(i)] != nil {
					return veto
				}
				return nil
			}
			if err := here.Commit(change); !errors.Is(err, veto) {
				t.Fatalf("the guard saw an old state: %v", err)
			}
		}
		if _, err := here.ActionByKey(t.Context(), "key"); !errors.Is(err, store.ErrNotFound) || len(allRecords(t, here, nil)) != 10 {
			t.Errorf("a vetoed change left something behind (%v)", err)
		}
	})
}

func TestIdleReplicaFollowsTheControlState(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		here, there := d.open(), d.open()
		addComponent(t, there, "demo")
		eventually(t, "the edit arrives", func() bool { return here.Control().Components["demo"] != nil })
	})
}

func TestActionsAreListedNewestFirstAcrossPages(t *testing.T) {
	eachEngine(t, func(t *testing.T, d *database) {
		s := d.open()
		for i := range 150 {
			change := newChange()
			change.Action.Component = fmt.Sprint(i % 2)
			must(t, s.Commit(change))
		}
		count, previous := 0, "~"
		for action, err := range s.Actions(t.Context(), store.ActionFilter{Component: "1"}) {
			must(t, err)
			if count++; action.GetId() >= previous || action.GetComponent() != "1" {
				t.Fatalf("after %s came %v", previous, action)
			}
			previous = action.GetId()
		}
		if count != 75 {
			t.Errorf("%d actions", count)
		}
	})
}
