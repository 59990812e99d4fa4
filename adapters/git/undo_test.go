package git

import (
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// trees lists each branch with its tree, which an undo restores although it adds a commit.
func (f fixture) trees() string { return f.Git("for-each-ref", "--format=%(refname) %(tree)") }

func TestUndoRestoresEachKindOfChangeUnlessItsTargetMoved(t *testing.T) {
	f := newFixture(t)
	plain := f.Commit("main", "Add", files{"config": withToken, "tool": "x\n"})
	f.Commit("main", "Set the bit", files{"100755 tool": "x\n"})
	f.Commit("side", "Side", files{"side": "x"})
	f.Git("branch", "merged", plain)
	for name, c := range map[string]struct {
		call    *adapterv1.Call
		branch  string
		disturb files
	}{
		"create":           {f.commitCall("main", put("new/file", "x")), "main", files{"new/file": "y"}},
		"edit":             {f.commitCall("main", edit("README.md", "hello", "hi")), "main", files{"README.md": "y"}},
		"delete":           {f.commitCall("main", remove("docs/a.md")), "main", files{"docs/a.md": "y"}},
		"executable":       {f.commitCall("main", remove("run.sh")), "main", files{"run.sh": "true\n"}},
		"only the bit":     {f.commitCall("main", args{"path": "tool", "restore_from": plain}), "main", files{"100755 tool": "x\n"}},
		"beside a secret":  {f.commitCall("main", edit("config", "name: app", "name: b")), "main", files{"config": withToken + "y"}},
		"over a secret":    {f.commitCall("main", put("config", "none\n")), "main", files{"config": "y"}},
		"deleted secret":   {f.commitCall("main", remove("config")), "main", files{"config": "y"}},
		"new branch":       {f.commitCall("new"), "new", files{"any": "y"}},
		"branch from base": {f.branchCall("new", "side"), "new", files{"any": "y"}},
		"deleted branch":   {f.deleteCall("merged"), "merged", files{"any": "y"}},
	} {
		t.Log(name)
		before := f.trees()
		_, undo := f.run(c.call)
		if f.trees() == before || undo == nil {
			t.Fatalf("nothing changed, or there is no undo: %v", undo)
		}
		left := f.Tip(c.branch)
		f.Commit(c.branch, "Disturb", c.disturb)
		f.doesNotApply(f.Call(undo.GetTool(), undo.GetArgsJson()), &adapterv1.Preview{StateDigest: undo.GetStateDigest()}, stateChanged, "since the preview")
		if left == "" {
			f.Git("branch", "-D", c.branch)
		} else {
			f.Git("update-ref", "refs/heads/"+c.branch, left)
		}
		f.undo(undo)
		equal(t, f.trees(), before)
	}
	equal(t, f.Tip("merged"), plain)
	f.Fsck()
}

// Deleting the branch would destroy the commit, and so be irreversible itself.
func TestUndoOfAFirstCommitKeepsTheNewBranch(t *testing.T) {
	f := newFixture(t)
	f.Commit("side", "Side", files{"side": "x"})
	_, undo := f.run(f.branchCall("new", "side", put("a", "a"), remove("side")))
	f.Commit("new", "Elsewhere", files{"other": "x"})
	f.undo(undo)
	equal(t, f.Git("diff", "--name-only", "side", "new"), "other")
}

func TestUndoOfADeletionNeedsNoRightToReadTheDefaultBranch(t *testing.T) {
	f := newFixture(t).scoped("agent/*")
	f.Git("branch", "agent/merged")
	_, undo := f.run(f.deleteCall("agent/merged"))
	call := f.Call(undo.GetTool(), undo.GetArgsJson())
	call.Scope, call.ReadScope = f.scope, f.readScope
	f.run(call)
	equal(t, f.Tip("agent/merged"), f.Tip("main"))
}

func TestNoUndoIsOfferedThatCouldNotRun(t *testing.T) {
	f := newFixture(t)
	offersNone := func(call *adapterv1.Call) {
		t.Helper()
		_, undo := f.run(call)
		equal(t, undo, nil)
	}
	offersNone(f.commitCall("main", put("README.md", "hello\n")))
	f.Commit("unmerged", "Only here", files{"a": "a"})
	offersNone(f.deleteCall("unmerged"))
	f.Git("update-ref", "refs/heads/-dash", "main")
	offersNone(f.deleteCall("-dash"))
	// With no default branch, none can be deleted.
	f.Git("update-ref", "--no-deref", "HEAD", f.Tip("main"))
	offersNone(f.branchCall("new", "main"))
}
