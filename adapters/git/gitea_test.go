package git

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/git/internal/gittest"
	"github.com/interlock/interlock/internal/testbed"
)

type giteaPull struct {
	Number             int
	State, Title, Body string
}

func giteaPulls(t *testing.T, repo testbed.GiteaRepo) (pulls []giteaPull) {
	repo.API(t, http.MethodGet, "pulls?state=all", nil, &pulls)
	return pulls
}

// onGitea makes a repository with the branch fix, and tokens with the least scope that the docs ask for.
func onGitea(t *testing.T) (repo testbed.GiteaRepo, file string) {
	user := testbed.SharedGitea(t).NewUser(t)
	repo = user.NewRepo(t)
	repo.Commit(t, "fix", files{"README.md": "fixed\n"})
	secrets := gittest.Repo{Path: t.TempDir(), T: t}
	secrets.Write("read", user.NewToken(t, "read:repository"))
	secrets.Write("write", user.NewToken(t, "write:repository"))
	return repo, adapterFile(t, pageBytes, repo.CloneURL, "options: {forge: gitea}",
		fmt.Sprintf("credentials: {read: {file: '%[1]s/read'}, write: {file: '%[1]s/write'}}", secrets.Path))
}

func TestPullRequestContractOnGitea(t *testing.T) {
	t.Parallel()
	commit := func(branch string) func(*testing.T, testbed.GiteaRepo) {
		return func(t *testing.T, repo testbed.GiteaRepo) { repo.Commit(t, branch, files{"other": "disturbed\n"}) }
	}
	adaptertest.Run(t, adaptertest.Subject[testbed.GiteaRepo]{
		Adapter: Adapter(),
		Setup:   onGitea,
		Fingerprint: func(t *testing.T, repo testbed.GiteaRepo) string {
			var refs any
			repo.API(t, http.MethodGet, "git/refs/heads", nil, &refs)
			return fmt.Sprint(refs, giteaPulls(t, repo))
		},
		Changes:   []adaptertest.Change[testbed.GiteaRepo]{{Tool: "git_open_pull_request", Args: pullSample, DisturbTarget: commit("fix"), DisturbOther: commit("main")}},
		Elsewhere: []string{"git_read_file", "git_list_files", "git_log", "git_diff", "git_grep", "git_branches", "git_commit", "git_delete_branch"},
	})
}

func TestFixReachesGiteaAsOnePullRequestAndIsVerifiedAfterItsMerge(t *testing.T) {
	t.Parallel()
	repo, file := onGitea(t)
	f := fixture{gittest.Repo{T: t}, adaptertest.Start(t, Adapter(), file, adaptertest.FloorDown), []string{"agent/*"}, []string{"main"}}
	f.run(f.commitCall("agent/scale", put("app.yaml", "replicas: 3\n")))
	repo.API(t, http.MethodPost, "pulls", args{"head": "fix", "base": "main", "title": "Another branch"}, nil)

	call := f.pullCall("agent/scale", args{"title": " Scale é ", "body": "One\r\n\r\n<!-- two\n"})
	preview, _ := f.run(call)
	equal(t, len(preview.GetClasses()), 0)
	holds(t, preview.GetDiff(), "+replicas: 3")
	equal(t, giteaPulls(t, repo)[0], giteaPull{2, "open", "Scale é", "Interlock-Action: " + call.GetActionId() + "\n\nOne\n\n<!-- two"})

	again, _ := f.run(f.pullCall("agent/scale", nil))
	equal(t, again.GetAfterJson(), again.GetBeforeJson())
	holds(t, again.GetSummary(), "#2")
	equal(t, len(giteaPulls(t, repo)), 2)

	repo.Merge(t, 2)
	repo.API(t, http.MethodDelete, "branches/agent/scale", nil, nil)
	equal(t, f.Observe(call, preview.GetBeforeJson(), "").GetStateJson(), preview.GetAfterJson())
}
