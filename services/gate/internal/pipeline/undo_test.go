package pipeline_test

import (
	"testing"

	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestUndoIsANewProposalThatPassesEveryLayer(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	done := w.As(Agent).Resume(w.Approved(Commit("main", "README.md", "# Oops\n"))).Is("VERIFIED")
	w.As(OtherAgent).Undo(done).Is("UNKNOWN_ACTION")
	w.As(Auditor).Undo(done).Is("UNKNOWN_COMPONENT")
	undo := w.As(Agent).Undo(done).Is("NEEDS_APPROVAL")
	w.Contains(w.As(Approver).Do("approvals", "show", undo.GetActionId()), "Undoes      "+done.GetActionId(), "-# Oops", "+# Demo")
	w.As(Agent).Undo(undo).Is("NO_UNDO")
	w.WantApplies(1)

	w.Push("main", "other.txt", "theirs\n")
	w.Must(w.As(Approver).Approve(undo))
	w.Contains(w.As(Agent).Do("actions", "undo", done.GetActionId()), "VERIFIED")
	w.Contains(w.Git("show", "main:README.md", "main:other.txt"), "# Demo", "theirs")
	w.As(Agent).Undo(done).Is("STATE_CHANGED")
	w.WantApplies(2)
}

func TestUndoLeavesALaterChangeAlone(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Push("fix", "a", "first")
	done := w.As(Agent).Send(Commit("fix", "a", "second")).Is("VERIFIED")
	w.Push("fix", "a", "third")
	w.As(Agent).Undo(done).Is("STATE_CHANGED", done.GetActionId())
	w.WantApplies(1)
}

func TestUndoBringsADeletedBranchBack(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Git("branch", "old", "main")
	done := w.As(Agent).Resume(w.Approved(Call("git_delete_branch", `{"branch": "old"}`))).Is("VERIFIED")
	w.As(Agent).Undo(done).Is("VERIFIED")
	if got := w.Git("rev-parse", "old"); got != w.Git("rev-parse", "main") {
		t.Errorf("the branch is at %s", got)
	}
}
