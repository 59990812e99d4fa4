package git

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
)

// gitHub stands in for GitHub's documented "List pull requests" and "Create a
// pull request", in front of real Git. Like GitHub, it keeps refs/pull/N/head.
type gitHub struct {
	*gitServer
	posts atomic.Int64
	// onPost, if set, stands between the adapter and the creation.
	onPost atomic.Pointer[meddler]

	mu    sync.Mutex
	pulls []hubPull
}

type hubPull struct {
	Head, Base, Title, Body string
	closed, fork            bool
}

func newGitHub(repo gittest.Repo) *gitHub {
	g := &gitHub{gitServer: newGitServer(repo)}
	name := path.Base(g.endpoint)
	g.endpoint = strings.TrimSuffix(g.endpoint, name) + "acme/" + name
	g.settings = append(g.settings, "options: {forge: github}")
	g.meddle(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		http.StripPrefix("/acme", backend).ServeHTTP(w, r)
	})
	pulls := "/api/v3/repos/acme/" + strings.TrimSuffix(name, ".git") + "/pulls"
	g.api.HandleFunc("GET "+pulls, g.list)
	g.api.HandleFunc("POST "+pulls, func(w http.ResponseWriter, r *http.Request) {
		g.posts.Add(1)
		if meddle := g.onPost.Load(); meddle != nil {
			(*meddle)(w, r, http.HandlerFunc(g.create))
			return
		}
		g.create(w, r)
	})
	return g
}

func (g *gitHub) meddleWithPost(m meddler) { g.onPost.Store(&m) }

func (g *gitHub) add(pull hubPull) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pulls = append(g.pulls, pull)
}

func answerJSON(w http.ResponseWriter, status int, value any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func (g *gitHub) describe(i int) args {
	pull, state, headRepo := g.pulls[i], "open", 1
	if pull.closed {
		state = "closed"
	}
	if pull.fork {
		headRepo = 2
	}
	return args{
		"number": i + 1, "html_url": fmt.Sprint("https://git.invalid/pull/", i+1), "state": state, "title": pull.Title, "body": pull.Body,
		"head": args{"label": "acme:" + pull.Head, "ref": pull.Head, "sha": g.repo.Tip(pull.Head), "repo": args{"id": headRepo}},
		"base": args{"label": "acme:" + pull.Base, "ref": pull.Base, "repo": args{"id": 1}},
	}
}

// list gives one pull request a page, so that every test pages.
func (g *gitHub) list(w http.ResponseWriter, r *http.Request) {
	if !slices.Contains([]string{"Bearer " + readToken, "Bearer " + writeToken}, r.Header.Get("Authorization")) {
		answerJSON(w, http.StatusUnauthorized, args{"message": "Bad credentials"})
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	query, found := r.URL.Query(), []args{}
	page, _ := strconv.Atoi(query.Get("page"))
	for i, pull := range slices.Backward(g.pulls) {
		if query.Get("head") == "acme:"+pull.Head && query.Get("base") == pull.Base && (query.Get("state") == "all" || !pull.closed) {
			if page--; page == 0 {
				found = append(found, g.describe(i))
			}
		}
	}
	answerJSON(w, http.StatusOK, found)
}

func (g *gitHub) create(w http.ResponseWriter, r *http.Request) {
	var pull hubPull
	if r.Header.Get("Authorization") != "Bearer "+writeToken || json.NewDecoder(r.Body).Decode(&pull) != nil {
		answerJSON(w, http.StatusForbidden, args{"message": "Resource not accessible by personal access token"})
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pulls = append(g.pulls, pull)
	g.repo.Git("update-ref", fmt.Sprintf("refs/pull/%d/head", len(g.pulls)), "refs/heads/"+pull.Head)
	answerJSON(w, http.StatusCreated, g.describe(len(g.pulls)-1))
}
