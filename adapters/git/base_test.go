package git

import (
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

func (f fixture) branchCall(branch, base string, changes ...args) *adapterv1.Call {
	return f.call("git_commit", args{"branch": branch, "base": base, "message": "Start", "files": append([]args{}, changes...)})
}

func TestMovedBaseVoidsAnApproval(t *testing.T) {
	f := newFixture(t)
	f.Git("branch", "side")
	f.Git("tag", "v1")
	calls := []*adapterv1.Call{f.branchCall("new", "side"), f.branchCall("new", "side", put("a", "a")), f.branchCall("new", "v1")}
	var previews []*adapterv1.Preview
	for _, call := range calls {
		previews = append(previews, f.preview(call))
	}
	equal(t, previews[0].GetSummary(), "Create branch new from side ("+f.Tip("side")[:7]+")")
	f.Git("tag", "--force", "v1", f.Commit("side", "Unseen", files{"unseen": "x"}))
	for i, call := range calls {
		f.doesNotApply(call, previews[i], stateChanged, "its base")
	}
}

func TestOtherKindOfStartVoidsAnApproval(t *testing.T) {
	t.Parallel()
	repo := gittest.Init(t, "--bare")
	f := serve(repo, repo.Path)
	call := f.commitCall("new", put("a", "a"))
	withoutHistory := f.preview(call)
	f.Commit("main", "First", files{"b": "b"})
	f.doesNotApply(call, withoutHistory, stateChanged, "its base")

	fromMain := f.preview(call)
	f.Commit("side", "Unseen", files{"unseen": "x"})
	f.Git("symbolic-ref", "HEAD", "refs/heads/side")
	f.doesNotApply(call, fromMain, stateChanged, "its base")
}

func TestCommitsElsewhereLeaveAnApprovalStanding(t *testing.T) {
	f := newFixture(t)
	side := f.Commit("side", "Side", files{"side": "x"})
	f.Git("branch", "existing")
	previews := map[*adapterv1.Call]*adapterv1.Preview{}
	for branch, base := range map[string]string{"pinned": "side", "default": "", "named-default": "main", "existing": "other"} {
		call := f.branchCall(branch, base, put("a", "a"))
		previews[call] = f.preview(call)
	}
	for _, branch := range []string{"main", "other", "existing"} {
		f.Commit(branch, "Elsewhere", files{"elsewhere": branch})
	}
	for call, preview := range previews {
		equal(t, f.preview(call).GetAfterJson(), preview.GetAfterJson())
		f.finish(call, preview)
	}
	equal(t, f.Git("rev-parse", "pinned^"), side)
	equal(t, f.Git("rev-parse", "default^"), f.Tip("main"))
}

func TestObserveChecksWhereABranchStarts(t *testing.T) {
	f := newFixture(t)
	f.Commit("side", "Side", files{"side": "x"})
	f.Git("branch", "ahead", "side")
	f.Commit("ahead", "Unseen", files{"unseen": "x"})
	for _, c := range []struct {
		base, start string
		verifies    bool
	}{{"side", "side", true}, {"side", "ahead", false}, {"side", "main", false}, {"", "main", true}, {"", "side", false}} {
		for _, changes := range [][]args{nil, {put("a", "a")}} {
			call := f.branchCall("new", c.base, changes...)
			preview := f.preview(call)
			f.Git("branch", "new", c.start)
			if changes != nil {
				f.Commit("new", "Start"+trailer(call.GetActionId()), files{"a": "a"})
			}
			for _, result := range []string{"", `{"commit":"` + f.Tip("new") + `"}`} {
				observed := f.Observe(call, preview.GetBeforeJson(), result)
				succeeds(t, observed.GetFailure())
				if verified := observed.GetStateJson() == preview.GetAfterJson(); verified != c.verifies {
					t.Errorf("%+v with %v and the result %q: verified is %t", c, changes, result, verified)
				}
			}
			f.Git("branch", "-D", "new")
		}
	}
}

func TestBaseThatMovesAfterwardsSpoilsNoReceipt(t *testing.T) {
	f := newFixture(t)
	f.Commit("side", "Side", files{"side": "x"})
	for _, base := range []string{"main", "side"} {
		call := f.branchCall("from-"+base, base)
		preview := f.preview(call)
		result := f.Apply(call, preview.GetStateDigest()).GetResultJson()
		f.Commit(base, "Later", files{"later": base})
		f.Commit("from-"+base, "Later", files{"also": base})
		equal(t, f.Observe(call, preview.GetBeforeJson(), result).GetStateJson(), preview.GetAfterJson())
	}
}
