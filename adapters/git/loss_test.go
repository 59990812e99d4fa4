package git

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/glob"
)

func TestDeletionNeverLosesMoreThanItsPreviewShowed(t *testing.T) {
	f := newFixture(t)
	f.Commit("first", "Shared", files{"a": "a"})
	f.Git("branch", "copy", "first")
	f.Git("branch", "ahead", "first")
	f.Commit("ahead", "Its own", files{"b": "b"})
	reversible, oneLost := f.preview(f.deleteCall("copy")), f.preview(f.deleteCall("ahead"))

	f.run(f.deleteCall("first"))
	f.Commit("main", "Elsewhere", files{"c": "c"})
	equal(t, f.preview(f.deleteCall("copy")).GetStateDigest(), reversible.GetStateDigest())
	f.finish(f.deleteCall("ahead"), oneLost)
	f.doesNotApply(f.deleteCall("copy"), reversible, stateChanged, "only it has")

	f.Git("branch", "ahead", "copy")
	f.Commit("ahead", "Its own", files{"b": "b"})
	oneLost = f.preview(f.deleteCall("ahead"))
	f.finish(f.deleteCall("copy"), reversible)
	f.doesNotApply(f.deleteCall("ahead"), oneLost, stateChanged, "only it has")
}

func TestOnlyOneOfRivalDeletionsLands(t *testing.T) {
	local, remote := newFixture(t), newGitServer(seeded(t)).serve()
	// On disk the two adapters share nothing but the repository.
	for _, rivals := range []map[string]fixture{{"a": local, "b": serve(local.Repo, local.Path)}, {"a": remote, "b": remote}} {
		repo := rivals["a"].Repo
		tip := repo.Commit("a", "Shared", files{"a": "a"})
		repo.Git("branch", "b", "a")
		digests := map[string]string{}
		for branch, f := range rivals {
			digests[branch] = f.preview(f.deleteCall(branch)).GetStateDigest()
		}
		var group sync.WaitGroup
		for branch, f := range rivals {
			group.Go(func() {
				if response := f.Apply(f.deleteCall(branch), digests[branch]); response.GetStatus() != statusApplied {
					fails(t, response.GetFailure(), stateChanged, "only it has")
				}
			})
		}
		group.Wait()
		equal(t, repo.Tip("a")+repo.Tip("b"), tip)
	}
}

// overtaken lets Git act after an update is planned and before it takes a lock.
type overtaken struct {
	repository.Repository
	by func()
}

func (o overtaken) Update(ctx context.Context, token string, update repository.Update) error {
	o.by()
	return o.Repository.Update(ctx, token, update)
}

func TestLossIsConfirmedUnderTheLock(t *testing.T) {
	t.Parallel()
	deleteAfter := func(rival func(gittest.Repo)) (left string, err error) {
		repo := seeded(t)
		tip := repo.Commit("a", "Shared", files{"a": "a"})
		repo.Git("branch", "b", "a")
		c := &component{repository: overtaken{repository.NewLocal(repo.Path, objects.NewCache(1<<20)), func() { rival(repo) }}, turns: newTurns()}
		_, err = c.applyDelete(t.Context(), kit.Call{Scope: glob.Set{"*"}, ActionID: "action"}, &gitv1.DeleteBranch{Branch: "a"}, tip)
		return repo.Tip("a"), err
	}
	left, err := deleteAfter(func(repo gittest.Repo) { repo.Git("branch", "-D", "b") })
	if failure, ok := errors.AsType[*kit.Failure](err); !ok || failure.Kind != stateChanged || left == "" {
		t.Errorf("the last copy is at %q after %v", left, err)
	}
	left, err = deleteAfter(func(repo gittest.Repo) { repo.Commit("b", "Onward", files{"b": "b"}) })
	must(t, err)
	equal(t, left, "")
}
