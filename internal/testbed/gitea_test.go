package testbed

import (
	"net/http"
	"testing"
)

func TestGiteaMergesPullRequestsAndServesPackages(t *testing.T) {
	user := SharedGitea(t).NewUser(t)
	repo := user.NewRepo(t)
	repo.Commit(t, "fix/a", map[string]string{"README.md": "first", "a/b": "new"})
	repo.Commit(t, "fix/a", map[string]string{"README.md": "second"})
	var pull struct{ Number int }
	repo.API(t, http.MethodPost, "pulls", Object{"head": "fix/a", "base": "main", "title": "Fix"}, &pull)
	repo.Merge(t, pull.Number)
	file := "/api/packages/" + user.Name + "/generic/policy/1/bundle"
	user.Do(t, http.MethodPut, file, "application/octet-stream", []byte("packed"))
	for path, want := range map[string]string{"/api/v1/repos/" + repo.FullName + "/raw/README.md": "second", file: "packed"} {
		if status, got := user.Do(t, http.MethodGet, path, "", nil); status != http.StatusOK || string(got) != want {
			t.Errorf("%s gives %d %q, want %q", path, status, got, want)
		}
	}
	if status, got := user.Do(t, http.MethodPost, "/v2/"+user.Name+"/policy/blobs/uploads/", "", nil); status != http.StatusAccepted {
		t.Errorf("the container registry gives %d %q", status, got)
	}
}
