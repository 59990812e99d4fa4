package pipeline_test

import (
	"sync"
	"testing"

	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

const editOnce = `{"branch": "fix", "message": "m", "files": [{"path": "README.md", "edits": [{"old": "Demo", "new": "Done"}]}]}`

func TestOneKeyChangesTheSystemOnce(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	replicas := []*Replica{w.Replica, w.Start("full")}
	answers := make([]Answer, 40)
	var sending sync.WaitGroup
	for i := range answers {
		sending.Go(func() { answers[i] = replicas[i%2].As(Agent).Send(Keyed("k", Call("git_commit", editOnce))) })
	}
	sending.Wait()
	for _, answer := range answers {
		if answer.GetActionId() != answers[0].GetActionId() || answer.Verdict() != "VERIFIED" && answer.Verdict() != "IN_PROGRESS" {
			t.Errorf("got %v", answer.ProposeResponse)
		}
	}
	if applies := w.Adapter.Calls("Apply"); applies != 1 || w.Git("rev-list", "--count", "main..fix") != "1" {
		t.Fatalf("the adapter saw %d applies", applies)
	}
}

func TestKeyIsBoundToItsPrincipalAndArguments(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	first := w.As(Agent).Send(Keyed("k", Commit("fix", "a", "a"))).Is("VERIFIED")
	respelt := Call("git_commit", `{ "files": [{"content": "\u0061", "path": "a"}], "base": null, "message": "Write a", "branch": "fix" }`)
	if again := w.As(Agent).Send(Keyed("k", respelt)).Is("VERIFIED"); again.GetActionId() != first.GetActionId() {
		t.Error("the same arguments in other spelling made a new action")
	}
	w.As(Agent).Send(Keyed("k", Commit("fix", "a", "b"))).Is("KEY_REUSED", first.GetActionId())
	if other := w.As(OtherAgent).Send(Keyed("k", Commit("fix", "a", "c"))).Is("VERIFIED"); other.GetActionId() == first.GetActionId() {
		t.Error("another principal got the first one's action")
	}
}

func TestRefusalBindsNoKey(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Observation: true})
	w.As(Agent).Send(Keyed("k", Commit("fix", "a", "a"))).Is("WRITE_FLOOR")
	w.Restart("full")
	w.As(Agent).Send(Keyed("k", Commit("fix", "a", "b"))).Is("VERIFIED")
}

func TestRetryIsToldOfItsChangeEvenWhereANewOneWouldBeRefused(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	first := w.As(Agent).Send(Keyed("k", Commit("fix", "a", "a"))).Is("VERIFIED")
	w.Restart("observation")
	if again := w.As(Agent).Send(Keyed("k", Commit("fix", "a", "a"))).Is("VERIFIED"); again.GetActionId() != first.GetActionId() {
		t.Errorf("got %v", again.ProposeResponse)
	}
}

func TestIdenticalProposalJoinsTheOneThatWaits(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	first := w.As(Agent).Send(Keyed("one", Commit("fix", "a", "a"))).Is("NEEDS_APPROVAL")
	for _, key := range []string{"", "one", "two"} {
		if again := w.As(Agent).Send(Keyed(key, Commit("fix", "a", "a"))).Is("NEEDS_APPROVAL"); again.GetActionId() != first.GetActionId() {
			t.Errorf("the key %q made a second request", key)
		}
	}
	if w.Adapter.Calls("Apply") > 0 {
		t.Fatal("the adapter saw an apply")
	}
}
