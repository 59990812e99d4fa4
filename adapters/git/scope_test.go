package git

import (
	"strings"
	"testing"
)

func TestScopeHoldsHoweverACommitIsNamed(t *testing.T) {
	all := newFixture(t)
	shared := all.Tip("main")
	all.Commit("agent/work", "Work", files{"work": "w\n"})
	hidden := all.Commit("private", "Hide", files{"README.md": "hidden\n"})
	all.Git("tag", "-a", "-m", "v1", "v1", shared)
	all.Git("tag", "-a", "-m", "v2", "v2", hidden)
	f := all.scoped("agent/*")

	for _, ref := range []string{"agent/work", shared, shared[:8], strings.ToUpper(shared), "v1"} {
		equal(t, f.content(ref, "README.md"), "hello\n")
	}
	for _, ref := range []string{"", "main", "private", hidden, hidden[:8], "v2"} {
		all.content(ref, "README.md")
		for _, tool := range []string{"git_read_file", "git_list_files", "git_log", "git_diff"} {
			fails(t, f.tryRead(tool, args{"ref": ref, "path": "README.md"}).GetFailure(), outOfScope, "ref:")
		}
		fails(t, f.tryRead("git_grep", args{"ref": ref, "pattern": "h"}).GetFailure(), outOfScope, "ref:")
	}
	fails(t, f.tryRead("git_diff", args{"ref": "agent/work", "base": hidden}).GetFailure(), outOfScope, "base:")
	for _, cursor := range []string{hidden + "--0-0", shared + "-" + hidden + "-0-0"} {
		fails(t, f.tryRead("git_diff", args{"ref": "agent/work", "cursor": cursor}).GetFailure(), outOfScope, "cursor:")
	}
	branches := read[branchesResult](f, "git_branches", args{})
	equal(t, branches.Total == 1 && branches.Default == "" && branches.Branches[0].Name == "agent/work", true)
}

func TestRefusalDoesNotShowWhatExists(t *testing.T) {
	f := newFixture(t).scoped("main", "agent/*")
	hidden := f.Commit("private", "Hide", files{"x": "x"})
	f.Git("tag", "v2", hidden)
	f.Git("tag", "agent/tag", hidden)
	answer := func(ref string) string {
		failure := f.tryRead("git_log", args{"ref": ref}).GetFailure()
		return failure.GetKind().String() + strings.ReplaceAll(failure.GetMessage(), ref, "REF")
	}
	for real, unreal := range map[string]string{"private": "nothing", "v2": "v3", "agent/tag": "agent/none", hidden: strings.Repeat("a", 40), hidden[:7]: "aaaaaaa"} {
		equal(t, answer(real), answer(unreal))
	}
}

func TestBranchCannotPoseAsACommitOrAsAnotherBranch(t *testing.T) {
	f := newFixture(t)
	first := f.Tip("main")
	f.Git("update-ref", "refs/heads/"+first, f.Commit("private", "Hide", files{"README.md": "hidden\n"}))
	equal(t, f.content(first, "README.md"), "hello\n")

	f.Git("symbolic-ref", "refs/heads/agent/alias", "refs/heads/private")
	f = f.scoped("agent/*")
	fails(t, f.tryRead("git_log", args{"ref": "agent/alias"}).GetFailure(), rejected, "symbolic")
	fails(t, f.tryRead("git_log", args{"ref": f.Tip("private")}).GetFailure(), outOfScope, "ref:")
	f.refuses(f.commitCall("agent/alias", put("a", "")), rejected, "symbolic")
}

func TestCommitReadsOnlyWhatTheCallerMay(t *testing.T) {
	f := newFixture(t).scoped("agent/*")
	first := f.Tip("main")
	hidden := f.Commit("private", "Hide", files{"README.md": "hidden\n"})
	from := func(branch, base string) args { return args{"branch": branch, "base": base, "message": "Start"} }

	f.refuses(f.commitCall("main", put("a", "")), outOfScope, "branch:")
	f.refuses(f.deleteCall("private"), outOfScope, "branch:")
	for _, base := range []string{"private", hidden} {
		f.refuses(f.call("git_commit", from("agent/a", base)), outOfScope, "base:")
	}
	f.run(f.call("git_commit", from("agent/a", "main")))
	f.run(f.call("git_commit", from("agent/b", "agent/a")))
	f.run(f.call("git_commit", from("agent/b", "private"))) // ignored: the branch exists
	equal(t, f.Tip("agent/b"), first)

	f.run(f.commitCall("agent/a", edit("README.md", "hello", "hi")))
	f.readScope = []string{"*"}
	f.refuses(f.commitCall("agent/a", args{"path": "README.md", "restore_from": hidden}), rejected, "in the history of branch")
	f.refuses(f.commitCall("agent/a", args{"path": "README.md", "restore_from": "private"}), invalid, "commit id")
	f.refuses(f.commitCall("agent/a", args{"path": "none", "restore_from": first}), rejected, "has no file")
	f.run(f.commitCall("agent/a", args{"path": "README.md", "restore_from": first[:10]}))

	f.readScope = nil
	f.refuses(f.commitCall("agent/a", edit("README.md", "hello", "hi")), outOfScope, "edits")
	f.run(f.commitCall("agent/c", put("README.md", "blind\n")))
}
