package http

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/internal/testbed"
)

const issueRoutes = `routes: [{method: GET, path: "/issues/{n}"}, {method: GET, path: "/issues/comments/{id}"},
  {method: PATCH, path: "/issues/{n}", fields: [title, body], read_back: {}}, {method: DELETE, path: "/issues/comments/{id}", read_back: {}}]`

// issue is one in real Gitea, with a comment.
type issue struct {
	repo            testbed.GiteaRepo
	number, comment int
}

func newIssue(t testing.TB, repo testbed.GiteaRepo) issue {
	var made, comment struct{ Number, ID int }
	repo.API(t, http.MethodPost, "issues", testbed.Object{"title": "Disk is full", "body": "On <db-1>"}, &made)
	repo.API(t, http.MethodPost, fmt.Sprintf("issues/%d/comments", made.Number), testbed.Object{"body": "Again"}, &comment)
	return issue{repo, made.Number, comment.ID}
}

func (i issue) path() string        { return fmt.Sprint("issues/", i.number) }
func (i issue) commentPath() string { return fmt.Sprint("issues/comments/", i.comment) }

func giteaFile(t testing.TB, repo testbed.GiteaRepo, readOnly string) string {
	return adapterFile(t, "endpoint: "+testbed.SharedGitea(t).URL+"/api/v1/repos/"+repo.FullName, readOnly, repo.Owner.Token, loopback+issueRoutes)
}

func TestContractOnGitea(t *testing.T) {
	t.Parallel()
	repo := testbed.SharedGitea(t).Admin.NewRepo(t)
	readOnly := repo.Owner.NewToken(t, "read:issue")
	newIssue(t, repo)
	edit := func(fields testbed.Object) func(*testing.T, issue) {
		return func(t *testing.T, i issue) { repo.API(t, http.MethodPatch, i.path(), fields, nil) }
	}
	adaptertest.Run(t, adaptertest.Subject[issue]{
		Adapter: Adapter(),
		Setup:   func(t *testing.T) (issue, string) { return newIssue(t, repo), giteaFile(t, repo, readOnly) },
		Fingerprint: func(t *testing.T, i issue) string {
			var now struct {
				Title, Body, State string
				Comments           int
			}
			repo.API(t, http.MethodGet, i.path(), nil, &now)
			return fmt.Sprint(now)
		},
		Reads: []adaptertest.Read{{Tool: "http_get", Args: `{"path":"/issues/1"}`, Want: "Disk is full"}},
		Changes: []adaptertest.Change[issue]{
			{
				Tool: "http_request",
				ArgsFor: func(i issue) string {
					return `{"method":"PATCH","path":"/` + i.path() + `","body":{"title":"007","body":"Café & <b>"}}`
				},
				DisturbTarget: edit(testbed.Object{"title": "Other"}), DisturbOther: edit(testbed.Object{"state": "closed"}),
			},
			{
				Tool:          "http_request",
				ArgsFor:       func(i issue) string { return `{"method":"DELETE","path":"/` + i.commentPath() + `"}` },
				DisturbTarget: func(t *testing.T, i issue) { repo.API(t, http.MethodDelete, i.commentPath(), nil, nil) },
				DisturbOther:  edit(testbed.Object{"state": "closed"}),
			},
		},
	})
}
