package git

import (
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/git/internal/gittest"
)

func TestContractOnDisk(t *testing.T) {
	runContract(t, func(t *testing.T, repo gittest.Repo) string { return adapterFile(t, pageBytes, repo.Path) }, nil)
}

func TestContractOverHTTPS(t *testing.T) {
	runContract(t, func(t *testing.T, repo gittest.Repo) string {
		hub := newGitHub(repo)
		return adapterFile(t, pageBytes, hub.endpoint, hub.settings...)
	}, &adaptertest.Change[gittest.Repo]{Tool: "git_open_pull_request", Args: pullSample})
}

// runContract takes a sample pull request where the component has a forge.
func runContract(t *testing.T, file func(*testing.T, gittest.Repo) string, pull *adaptertest.Change[gittest.Repo]) {
	t.Parallel()
	commit := func(branch, path string) func(*testing.T, gittest.Repo) {
		return func(_ *testing.T, repo gittest.Repo) { repo.Commit(branch, "Disturb", files{path: "disturbed\n"}) }
	}
	subject := adaptertest.Subject[gittest.Repo]{
		Adapter: Adapter(),
		Setup: func(t *testing.T) (gittest.Repo, string) {
			repo := seeded(t)
			repo.Git("branch", "merged")
			repo.Commit("fix", "Fix", files{"README.md": "fixed\n"})
			return repo, file(t, repo)
		},
		Fingerprint: func(_ *testing.T, repo gittest.Repo) string { return repo.Fingerprint() },
		Reads: []adaptertest.Read{
			{Tool: "git_read_file", Args: `{"path":"README.md"}`, Want: "hello"},
			{Tool: "git_list_files", Args: `{}`, Want: "docs/a.md"},
			{Tool: "git_log", Args: `{}`, Want: "First"},
			{Tool: "git_diff", Args: `{}`, Want: "+hello"},
			{Tool: "git_grep", Args: `{"pattern":"tw."}`, Want: "two"},
			{Tool: "git_branches", Args: `{}`, Want: "main"},
		},
		Changes: []adaptertest.Change[gittest.Repo]{
			{
				Tool: "git_commit", Args: `{"branch":"main","message":"Greet","files":[{"path":"README.md","edits":[{"old":"hello","new":"hi"}]}]}`,
				DisturbTarget: commit("main", "README.md"), DisturbOther: commit("main", "other"),
			},
			{Tool: "git_commit", Args: `{"branch":"new","message":"Start"}`, DisturbTarget: commit("new", "other"), DisturbOther: commit("main", "other")},
			{Tool: "git_delete_branch", Args: `{"branch":"merged"}`, DisturbTarget: commit("merged", "other"), DisturbOther: commit("main", "other")},
		},
	}
	if pull == nil {
		subject.Elsewhere = []string{"git_open_pull_request"}
	} else {
		pull.DisturbTarget, pull.DisturbOther = commit("fix", "other"), commit("main", "other")
		subject.Changes = append(subject.Changes, *pull)
	}
	adaptertest.Run(t, subject)
}
