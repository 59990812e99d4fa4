package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Gitea is a real Gitea on loopback, with its package and container
// registries. It never outlives the test binary.
type Gitea struct {
	// URL is http://127.0.0.1:PORT.
	URL   string
	Admin GiteaUser
}

// GiteaUser is an account. Its Token has every scope.
type GiteaUser struct {
	Name, Password, Token string

	url string
}

// GiteaRepo is a private repository whose default branch is main.
type GiteaRepo struct {
	Owner GiteaUser
	// FullName is OWNER/NAME.
	FullName string
	CloneURL string
}

const giteaSettings = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
DISABLE_REGISTRATION = true
[packages]
ENABLED = true
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

var sharedGitea struct {
	sync.Mutex
	server *Gitea
}

// SharedGitea returns the server that all tests in this binary share.
func SharedGitea(t testing.TB) *Gitea {
	t.Helper()
	sharedGitea.Lock()
	defer sharedGitea.Unlock()
	if sharedGitea.server == nil {
		sharedGitea.server = startGitea(t)
	}
	return sharedGitea.server
}

// giteaHomes keeps each janitor's pipe from the garbage collector, which would close it.
var giteaHomes []*home

func startGitea(t testing.TB) *Gitea {
	t.Helper()
	program, port := Program(t, "gitea"), FreePort(t)
	g := &Gitea{URL: fmt.Sprint("http://127.0.0.1:", port)}
	// The whole group, since Gitea runs git.
	h, err := newHome("/bin/sh", "-c", `[ ! -e pid ] || kill -9 "-$(cat pid)"`)
	must(t, err)
	giteaHomes = append(giteaHomes, h)
	write := func(name, text string) {
		path := filepath.Join(h.dir, name)
		must(t, errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path)))
	}
	write("app.ini", fmt.Sprintf(giteaSettings, port, g.URL))
	where := []string{"--work-path", h.dir, "--config", filepath.Join(h.dir, "app.ini")}
	log, err := os.Create(filepath.Join(h.dir, "output"))
	must(t, err)
	server := h.command(program, append(where, "web")...)
	server.Stdout, server.Stderr = log, log
	must(t, errors.Join(server.Start(), log.Close()))
	write("pid", strconv.Itoa(server.Process.Pid))
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(server.Wait(), os.Remove(filepath.Join(h.dir, "pid"))) }()
	if err := g.awaitHealth(ended); err != nil {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("Gitea %v; its log:\n%s", err, text)
	}
	g.Admin = GiteaUser{Name: "operator", Password: rand.Text(), url: g.URL}
	create := slices.Concat(where, []string{"admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", g.Admin.Name, "--password", g.Admin.Password, "--email", "operator@example.com"})
	if text, err := h.command(program, create...).CombinedOutput(); err != nil {
		t.Fatalf("create Gitea's administrator: %v\n%s", err, text)
	}
	g.Admin.Token = g.Admin.NewToken(t, "all")
	return g
}

func (g *Gitea) awaitHealth(ended <-chan error) error {
	client := http.Client{Timeout: 5 * time.Second}
	for limit := time.After(time.Minute); ; {
		if response, err := client.Get(g.URL + "/api/healthz"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return nil
		}
		select {
		case err := <-ended:
			return errors.Join(errors.New("ended as it started"), err)
		case <-limit:
			return errors.New("wasn't ready in a minute")
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// NewUser makes an ordinary account.
func (g *Gitea) NewUser(t testing.TB) GiteaUser {
	t.Helper()
	u := GiteaUser{Name: "user-" + strings.ToLower(rand.Text()[:10]), Password: rand.Text(), url: g.URL}
	g.Admin.API(t, http.MethodPost, "admin/users", Object{"username": u.Name, "password": u.Password, "email": u.Name + "@example.com", "must_change_password": false}, nil)
	u.Token = u.NewToken(t, "all")
	return u
}

// NewToken makes a token with scopes such as read:repository or write:package.
func (u GiteaUser) NewToken(t testing.TB, scopes ...string) string {
	t.Helper()
	var made struct{ SHA1 string }
	u.Token = u.Password // a token can't make another
	u.API(t, http.MethodPost, "users/"+u.Name+"/tokens", Object{"name": rand.Text(), "scopes": scopes}, &made)
	return made.SHA1
}

// Do sends any request as the user. The path starts at the server's root, as /api/packages/… does.
func (u GiteaUser) Do(t testing.TB, method, path, contentType string, body []byte) (status int, answer []byte) {
	t.Helper()
	request, err := http.NewRequest(method, u.url+path, bytes.NewReader(body))
	must(t, err)
	request.SetBasicAuth(u.Name, u.Token)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	answer, err = io.ReadAll(response.Body)
	must(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, answer
}

// API calls a path below /api/v1/, which must succeed, and decodes the answer unless into is nil.
func (u GiteaUser) API(t testing.TB, method, path string, body Object, into any) {
	t.Helper()
	text, err := json.Marshal(body)
	must(t, err)
	status, answer := u.Do(t, method, "/api/v1/"+path, "application/json", text)
	if status >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	if into != nil {
		must(t, json.Unmarshal(answer, into))
	}
}

// NewRepo makes a repository whose main branch holds a README.md.
func (u GiteaUser) NewRepo(t testing.TB) GiteaRepo {
	t.Helper()
	name := "repo-" + strings.ToLower(rand.Text()[:10])
	u.API(t, http.MethodPost, "user/repos", Object{"name": name, "private": true, "auto_init": true, "readme": "Default", "default_branch": "main"}, nil)
	return GiteaRepo{u, u.Name + "/" + name, u.url + "/" + u.Name + "/" + name + ".git"}
}

// API is the owner's [GiteaUser.API] for a path below the repository's, such as "pulls".
func (r GiteaRepo) API(t testing.TB, method, path string, body Object, into any) {
	t.Helper()
	r.Owner.API(t, method, "repos/"+r.FullName+"/"+path, body, into)
}

// Commit writes files to a branch, which starts from main if it is new, and returns the commit.
func (r GiteaRepo) Commit(t testing.TB, branch string, files map[string]string) string {
	t.Helper()
	var changes []Object
	for _, path := range slices.Sorted(maps.Keys(files)) {
		changes = append(changes, Object{"operation": "upload", "path": path, "content": base64.StdEncoding.EncodeToString([]byte(files[path]))})
	}
	request := Object{"branch": branch, "message": "Change files", "files": changes}
	if status, _ := r.Owner.Do(t, http.MethodGet, "/api/v1/repos/"+r.FullName+"/git/refs/heads/"+branch, "", nil); status == http.StatusNotFound {
		request["branch"], request["new_branch"] = "main", branch
	}
	var made struct{ Commit struct{ SHA string } }
	r.API(t, http.MethodPost, "contents", request, &made)
	return made.Commit.SHA
}

// Merge merges a pull request, once Gitea has worked out that it can.
func (r GiteaRepo) Merge(t testing.TB, number int) {
	t.Helper()
	path := fmt.Sprintf("/api/v1/repos/%s/pulls/%d/merge", r.FullName, number)
	for end := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		status, answer := r.Owner.Do(t, http.MethodPost, path, "application/json", []byte(`{"Do":"merge"}`))
		if status == http.StatusOK {
			return
		}
		if !bytes.Contains(answer, []byte("try again later")) || time.Now().After(end) {
			t.Fatalf("merge pull request %d: %d %s", number, status, answer)
		}
	}
}
