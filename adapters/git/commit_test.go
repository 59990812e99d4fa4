package git

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

func TestCommitIsWhatGitWouldHaveMade(t *testing.T) {
	f := newFixture(t, `options: {author: "Robot <robot@example.com>"}`)
	call := f.commitCall("fix", put("run.sh", "false"), edit("docs/a.md", "two", "2"), remove("README.md"), put("docs.md", "new\n"))
	preview, _ := f.run(call)
	f.Fsck()
	equal(t, preview.GetSummary(), "Create branch fix from main and change 4 files")
	equal(t, preview.GetDiff(), withoutIndexLines(f.Feed("", "diff", "main", "fix")))
	holds(t, preview.GetFactsJson(), `"files_added":1,"files_modified":2,"files_deleted":1,"lines_added":3,"lines_removed":3`)
	equal(t, preview.GetTargets()[0].GetReadArgsJson(), `{"path":"run.sh","ref":"fix"}`)
	holds(t, f.Git("ls-tree", "fix", "run.sh"), "100755")
	equal(t, f.Git("log", "-1", "--format=%an %ce %s %(trailers:key=Interlock-Action,valueonly)", "fix"), "Robot robot@example.com Change "+call.GetActionId())
}

func TestMistakesGetClearMessages(t *testing.T) {
	f := newFixture(t)
	f.Commit("topic/a", "Add", files{"aaa": "aaa"})
	for want, call := range map[string]*adapterv1.Call{
		`"docs" can't be both`:      f.commitCall("main", put("docs", "x")),
		`"README.md" can't be both`: f.commitCall("main", put("README.md/x", "x")),
		`"new" can't be both`:       f.commitCall("main", put("new", "x"), put("new/x", "x")),
		`no file "none"`:            f.commitCall("main", remove("none")),
		`no file "docs"`:            f.commitCall("main", remove("docs")),
		"old: is not found":         f.commitCall("main", edit("README.md", "bye", "")),
		"more than once":            f.commitCall("topic/a", edit("aaa", "aa", "")),
		`"topic" clashes`:           f.commitCall("topic"),
		`"main/x" clashes`:          f.commitCall("main/x"),
		`"MAIN" clashes`:            f.commitCall("MAIN"),
	} {
		f.refuses(call, rejected, want)
	}
	f.refuses(f.commitCall("main", put("a", "1"), put("a", "2")), invalid, "named twice")
}

func TestMessageCannotForgeTheTrailer(t *testing.T) {
	f := newFixture(t)
	with := func(message string) *adapterv1.Call {
		return f.call("git_commit", args{"branch": "main", "message": message, "files": []args{put("a", "")}})
	}
	for _, message := range []string{"Fix\n\nInterlock-Action: other", "Fix\n\n interlock-action : other", "Fix\rInterlock-Action: other", "Fix\x00", " \n"} {
		f.refuses(with(message), invalid, "message:")
	}
	f.run(with("Explain the Interlock-Action: trailer\r\n\r\nIn detail."))
}

func TestNothingToChangeMakesNoCommit(t *testing.T) {
	f := newFixture(t)
	before := f.Fingerprint()
	for _, call := range []*adapterv1.Call{f.commitCall("main", put("README.md", "hello\n")), f.commitCall("main")} {
		preview, _ := f.run(call)
		equal(t, preview.GetBeforeJson(), preview.GetAfterJson())
	}
	equal(t, f.Fingerprint(), before)
}

func TestEmptyRepositoryTakesAFirstCommit(t *testing.T) {
	t.Parallel()
	local := gittest.Init(t, "--bare")
	for _, f := range []fixture{serve(local, local.Path), newGitServer(gittest.Init(t, "--bare")).serve()} {
		fails(t, f.tryRead("git_log", args{}).GetFailure(), rejected, "ref:")
		f.refuses(f.commitCall("main"), rejected, "base:")
		preview, undo := f.run(f.commitCall("main", put("a/b", "x\n")))
		holds(t, fmt.Sprint(preview.GetClasses()), "PUBLISH")
		equal(t, f.Show("main", "a/b"), "x\n")
		f.undo(undo)
		equal(t, f.Git("ls-tree", "main"), "")
		f.Fsck()
	}
}

func TestProtectedBranchesAndPathsAddClasses(t *testing.T) {
	standard := newFixture(t)
	custom := serve(standard.Repo, standard.Path, `options: {protected_branches: ["release/*"], protected_paths: ["policy/*"]}`)
	moved := serve(standard.Repo, standard.Path, `options: {default_branch: trunk}`)
	standard.Git("branch", "trunk")
	const publish, access = "APPROVAL_CLASS_PUBLISH", "APPROVAL_CLASS_CHANGE_ACCESS"
	for _, c := range []struct {
		f                  fixture
		branch, path, want string
	}{
		{standard, "fix", "a", ""},
		{standard, "main", "a", publish},
		{standard, "fix", ".GitHub/workflows/ci.yml", access},
		{standard, "main", "docs/CODEOWNERS", publish + " " + access},
		{custom, "main", "a", ""},
		{custom, "main", "CODEOWNERS", access},
		{custom, "release/1", "policy/a/b.rego", publish + " " + access},
		{moved, "trunk", "a", publish},
	} {
		equal(t, fmt.Sprint(c.f.preview(c.f.commitCall(c.branch, put(c.path, "x"))).GetClasses()), "["+c.want+"]")
	}
}

func TestModeChangeVoidsAnApproval(t *testing.T) {
	f := newFixture(t)
	call := f.commitCall("main", put("run.sh", "false\n"))
	preview := f.preview(call)
	f.Commit("main", "Drop the bit", files{"run.sh": "true\n"})
	equal(t, f.wholeDiff(args{}), "diff --git a/run.sh b/run.sh\nold mode 100755\nnew mode 100644\n")
	f.doesNotApply(call, preview, stateChanged, "since the preview")
}

// Two adapters share no queue, so they race through the compare-and-swap.
func TestConcurrentCommitsAllLand(t *testing.T) {
	f := newFixture(t)
	raceCommits(t, 64, f, serve(f.Repo, f.Path))
}

func raceCommits(t *testing.T, n int, adapters ...fixture) {
	var group sync.WaitGroup
	for i := range n {
		f := adapters[i%len(adapters)]
		call := f.commitCall("main", put(fmt.Sprint("race/", i), "x"))
		preview := f.preview(call)
		group.Go(func() { f.finish(call, preview) })
	}
	group.Wait()
	equal(t, len(strings.Fields(adapters[0].Git("ls-tree", "-r", "--name-only", "main", "race"))), n)
	equal(t, adapters[0].Git("rev-list", "--count", "main"), fmt.Sprint(n+1))
	adapters[0].Fsck()
}

func TestOnlyOneOfRivalCommitsToAFileLands(t *testing.T) {
	f := newFixture(t)
	digest := f.preview(f.commitCall("main", put("README.md", "x"))).GetStateDigest()
	var group sync.WaitGroup
	for i := range 4 {
		rival := serve(f.Repo, f.Path)
		group.Go(func() {
			if response := rival.Apply(rival.commitCall("main", put("README.md", fmt.Sprint(i))), digest); response.GetStatus() != statusApplied {
				fails(t, response.GetFailure(), stateChanged, "")
			}
		})
	}
	group.Wait()
	equal(t, f.Git("rev-list", "--count", "main"), "2")
}

func TestObserveCatchesAnApplyThatLies(t *testing.T) {
	f := newFixture(t)
	asked := files{"a": "asked"}
	for name, c := range map[string]struct {
		commits  []files
		unsigned bool
		verifies bool
	}{
		"honest":         {commits: []files{asked}, verifies: true},
		"nothing":        {},
		"other-content":  {commits: []files{{"a": "other"}}},
		"other-mode":     {commits: []files{{"100755 a": "asked"}}},
		"more":           {commits: []files{{"a": "asked", "b": "extra"}}},
		"more-before":    {commits: []files{{"b": "extra"}, asked}},
		"more-after":     {commits: []files{asked, {"b": "extra"}}},
		"somebody-elses": {commits: []files{asked}, unsigned: true},
	} {
		f.Git("branch", name)
		call := f.commitCall(name, put("a", "asked"))
		preview, message := f.preview(call), "Change"
		if !c.unsigned {
			message += trailer(call.GetActionId())
		}
		for _, commit := range c.commits {
			f.Commit(name, message, commit)
		}
		observed := f.Observe(call, preview.GetBeforeJson(), `{"commit":"`+f.Tip(name)+`"}`)
		succeeds(t, observed.GetFailure())
		if verified := observed.GetStateJson() == preview.GetAfterJson(); verified != c.verifies {
			t.Errorf("%s: verified is %t", name, verified)
		}
	}
}

func TestLaterCommitSpoilsTheUndoButNotTheReceipt(t *testing.T) {
	f := newFixture(t)
	for _, call := range []*adapterv1.Call{f.commitCall("main", put("README.md", "ours\n")), f.commitCall("bare")} {
		preview := f.preview(call)
		result := f.Apply(call, preview.GetStateDigest()).GetResultJson()
		f.Commit(preview.GetTargets()[0].GetNamespace(), "Later", files{"README.md": "theirs " + call.GetActionId()})
		observed := f.Observe(call, preview.GetBeforeJson(), result)
		equal(t, observed.GetStateJson(), preview.GetAfterJson())
		undo := observed.GetUndo()
		f.doesNotApply(f.Call(undo.GetTool(), undo.GetArgsJson()), &adapterv1.Preview{StateDigest: undo.GetStateDigest()}, stateChanged, "")
	}
}

func TestUndoRestoresBinaryFilesModesAndFolders(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"image": "\x00\xff", "120000 link": "README.md"})
	tree := f.Git("rev-parse", "main^{tree}")
	preview, undo := f.run(f.commitCall("main", put("image", "text\n"), remove("link"), put("run.sh/x", ""), remove("run.sh"), put("docs", ""), remove("docs/a.md")))
	holds(t, preview.GetDiff(), "Binary files a/image and /dev/null differ", "+text\n")
	f.undo(undo)
	equal(t, f.Git("rev-parse", "main^{tree}"), tree)
	f.Fsck()
}

func TestDeletingABranchIsIrreversibleOnlyIfCommitsAreLost(t *testing.T) {
	f := newFixture(t)
	f.refuses(f.deleteCall("main"), rejected, "default branch")
	f.doesNotApply(f.deleteCall("main"), &adapterv1.Preview{StateDigest: f.Tip("main")}, rejected, "default branch")
	f.refuses(f.deleteCall("none"), rejected, "no branch")

	tip := f.Commit("work", "Only here", files{"a": "a"})
	f.Git("branch", "copy", "work")
	preview, undo := f.run(f.deleteCall("work"))
	equal(t, preview.GetIrreversible(), false)
	f.undo(undo)
	equal(t, f.Tip("work"), tip)

	f.run(f.deleteCall("copy"))
	preview, _ = f.run(f.deleteCall("work"))
	equal(t, preview.GetIrreversible() && !preview.GetUndoable(), true)
	holds(t, preview.GetDiff()+preview.GetFactsJson(), "-commit "+tip+" Only here", `"unmerged_commits":1`)
}

func TestUnknownDefaultBranchFailsClosed(t *testing.T) {
	f := newFixture(t)
	f.Git("branch", "copy")
	f.Git("update-ref", "--no-deref", "HEAD", f.Tip("main"))
	holds(t, fmt.Sprint(f.preview(f.commitCall("copy", put("a", ""))).GetClasses()), "PUBLISH")
	f.refuses(f.deleteCall("copy"), rejected, "default_branch")
	f.refuses(f.commitCall("new", put("a", "")), rejected, "base:")
	told := serve(f.Repo, f.Path, "options: {default_branch: main}")
	told.run(told.deleteCall("copy"))
}
