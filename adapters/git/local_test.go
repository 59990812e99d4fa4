package git

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
)

func (f fixture) clone(flags ...string) gittest.Repo {
	clone := gittest.Repo{Path: filepath.Join(f.T.TempDir(), "clone"), T: f.T}
	f.Git(append(append([]string{"clone", "--template="}, flags...), "file://"+f.Path, clone.Path)...)
	return clone
}

func TestWorksWhileGitRepacksAndPushes(t *testing.T) {
	f := newFixture(t)
	clone := f.clone()
	var git sync.WaitGroup
	done, pushed := make(chan struct{}), 0
	git.Go(func() {
		defer close(done)
		for range 6 {
			// These can lose a lock to the adapter, and say so.
			_ = f.Command("gc", "--quiet").Run()
			clone.Git("fetch")
			clone.Git("reset", "--hard", "origin/main")
			clone.Git("commit", "--allow-empty", "-m", "Theirs")
			if clone.Command("push").Run() == nil {
				pushed++
			}
		}
	})
	ours := 0
	for running := true; running; ours++ {
		path := fmt.Sprint("file", ours%5)
		f.run(f.commitCall("main", put(path, fmt.Sprint(ours))))
		equal(t, f.content("", path), fmt.Sprint(ours))
		_, undo := f.run(f.commitCall("short/lived"))
		f.undo(undo)
		select {
		case <-done:
			running = false
		default:
		}
	}
	git.Wait()
	equal(t, f.Git("rev-list", "--count", "main"), fmt.Sprint(1+ours+pushed))
	equal(t, f.Tip("short/lived"), "")
	f.Fsck()
}

func TestPackedBranchIsMovedAndDeletedForGood(t *testing.T) {
	f := newFixture(t)
	f.Git("branch", "a/b")
	f.Git("tag", "-a", "-m", "v1", "v1")
	f.Git("pack-refs", "--all")
	f.run(f.commitCall("a/b", put("x", "x")))
	f.run(f.deleteCall("a/b"))
	equal(t, f.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main\nrefs/tags/v1")
	must(t, os.MkdirAll(filepath.Join(f.Path, "refs/heads/a/left/behind"), 0o750))
	f.run(f.commitCall("a"))
	equal(t, f.content("v1", "README.md"), "hello\n")
	f.Fsck()
}

func TestGitsLocksAreWaitedForAndNeverBroken(t *testing.T) {
	f := newFixture(t)
	f.Git("branch", "old")
	for lock, call := range map[string]args{"refs/heads/main.lock": nil, "packed-refs.lock": {"branch": "old"}} {
		change := f.commitCall("main", put("a", ""))
		if call != nil {
			change = f.call("git_delete_branch", call)
		}
		preview, before := f.preview(change), f.Git("for-each-ref")
		f.Write(lock, "")
		// The adapter's deadline ends its wait.
		response := f.ApplyBy(change, preview.GetStateDigest(), time.Now().Add(300*time.Millisecond))
		equal(t, response.GetStatus(), statusNotApplied)
		equal(t, f.Git("for-each-ref"), before)
		must(t, os.Remove(filepath.Join(f.Path, lock)))
		f.finish(change, preview)
	}
}

func TestCheckedOutBranchIsNeverMoved(t *testing.T) {
	clone := newFixture(t).clone()
	f := serve(clone, clone.Path)
	f.refuses(f.commitCall("main", put("a", "")), rejected, "checked out")
	f.run(f.commitCall("side", put("a", "")))

	commit, deletion := f.commitCall("side", put("b", "")), f.deleteCall("side")
	commitPreview, deletionPreview := f.preview(commit), f.preview(deletion)
	linked := gittest.Repo{Path: filepath.Join(t.TempDir(), "linked"), T: t}
	f.Git("worktree", "add", linked.Path, "side")
	f.doesNotApply(commit, commitPreview, rejected, "checked out")
	f.doesNotApply(deletion, deletionPreview, rejected, "checked out")
	through := serve(clone, linked.Path)
	through.refuses(through.commitCall("main", put("a", "")), rejected, "checked out")

	_ = linked.Command("rebase", "--exec", "false", "main").Run() // stops part-way, with HEAD detached
	f.doesNotApply(commit, commitPreview, rejected, "checked out")
	linked.Git("rebase", "--abort")
	linked.Git("switch", "--detach")
	f.finish(commit, commitPreview)
	holds(t, f.Git("reflog", "side"), "interlock: "+commit.GetActionId())
	equal(t, f.Git("status", "--porcelain"), "")
}

func TestUnsupportedFormatsAreNamed(t *testing.T) {
	f := newFixture(t)
	sha256 := gittest.Init(t, "--bare", "--object-format=sha256")
	sha256.Commit("main", "First", files{"a": "a"})
	for _, f := range []fixture{serve(sha256, sha256.Path), newGitServer(sha256).serve()} {
		fails(t, f.tryRead("git_log", args{}).GetFailure(), rejected, "sha256")
	}
	f.Write("config", "[core]\nbare = true\n[alias]\nx = \"!a \\\n b\"\n[Extensions] refStorage = reftable\n")
	fails(t, f.tryRead("git_log", args{}).GetFailure(), rejected, "reftable")
}

func TestShallowAndBorrowingClonesAreRead(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Second", files{"a": "a"})
	shallow := f.clone("--bare", "--depth=1")
	for _, f := range []fixture{serve(shallow, "file://"+shallow.Path), newGitServer(shallow).serve()} {
		equal(t, len(read[logResult](f, "git_log", args{}).Commits), 1)
	}
	borrowing := f.clone("--bare", "--reference", f.Path)
	equal(t, serve(borrowing, borrowing.Path).content("", "a"), "a")
}

func TestSharedRepositoryStaysWritableByItsGroup(t *testing.T) {
	t.Parallel()
	repo := gittest.Init(t, "--bare", "--shared=group")
	f := serve(repo, repo.Path)
	f.run(f.commitCall("team/a", put("a", "a")))
	must(t, filepath.Walk(repo.Path, func(path string, info fs.FileInfo, err error) error {
		if err == nil && (info.Mode()&0o040 == 0 || (info.IsDir() && info.Mode()&0o020 == 0)) {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}
