package git

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const readToken, writeToken = "read-Xk29fjq81", "write-Pw83hsl02"

// gitServer is real git http-backend behind TLS. Only writeToken may push.
type gitServer struct {
	repo     gittest.Repo
	endpoint string
	settings []string
	// api serves a forge's paths.
	api *http.ServeMux

	meddler                 atomic.Pointer[meddler]
	fetched, writeTokenUsed atomic.Int64
}

// meddler stands between the adapter and the backend.
type meddler func(w http.ResponseWriter, r *http.Request, backend http.Handler)

func newGitServer(repo gittest.Repo) *gitServer {
	program, err := exec.LookPath("git")
	must(repo.T, err)
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(gittest.Env(), "GIT_PROJECT_ROOT="+filepath.Dir(repo.Path), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=interlock"),
	}
	s := &gitServer{repo: repo, api: http.NewServeMux()}
	s.meddle(nil)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			s.api.ServeHTTP(w, r)
			return
		}
		_, password, _ := r.BasicAuth()
		if password == writeToken {
			s.writeTokenUsed.Add(1)
		} else if password != readToken || strings.Contains(r.URL.String(), "git-receive-pack") {
			http.Error(w, "refused "+password, http.StatusUnauthorized)
			return
		}
		reply := httptest.NewRecorder()
		if meddle := *s.meddler.Load(); meddle != nil {
			meddle(w, r, backend)
			return
		}
		if backend.ServeHTTP(reply, r); isPost(r, "git-upload-pack") {
			s.fetched.Add(int64(reply.Body.Len()))
		}
		relay(w, reply, reply.Body.Bytes())
	}))
	server.Config.ErrorLog = backend.Logger
	server.StartTLS()
	repo.T.Cleanup(server.Close)
	secrets := gittest.Repo{Path: repo.T.TempDir(), T: repo.T}
	secrets.Write("ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	secrets.Write("read", readToken)
	secrets.Write("write", writeToken)
	s.endpoint = server.URL + "/" + filepath.Base(repo.Path)
	s.settings = []string{"ca_file: '" + secrets.Path + "/ca'", fmt.Sprintf("credentials: {read: {file: '%[1]s/read'}, write: {file: '%[1]s/write'}}", secrets.Path)}
	return s
}

func (s *gitServer) serve() fixture   { return serve(s.repo, s.endpoint, s.settings...) }
func (s *gitServer) meddle(m meddler) { s.meddler.Store(&m) }

// spoil changes the backend's replies to the requests that when picks.
func (s *gitServer) spoil(when func(*http.Request) bool, change func([]byte) []byte) {
	s.meddle(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		reply := httptest.NewRecorder()
		backend.ServeHTTP(reply, r)
		body := reply.Body.Bytes()
		if when(r) {
			body = change(body)
		}
		relay(w, reply, body)
	})
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder, body []byte) {
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}

func isPost(r *http.Request, service string) bool { return strings.HasSuffix(r.URL.Path, service) }

func newRemote(t *testing.T) (*gitServer, fixture) {
	t.Parallel()
	server := newGitServer(seeded(t))
	return server, server.serve()
}

func TestRemoteReadsAreFreshAndFetchOnlyWhatIsNew(t *testing.T) {
	server, f := newRemote(t)
	f.Commit("main", "Add", files{"big": numberedLines(20000, "%x")})
	f.content("", "README.md")
	whole := server.fetched.Swap(0)
	f.content("", "README.md")
	equal(t, server.fetched.Load(), 0)
	f.Commit("main", "Change", files{"README.md": "fresh\n"})
	equal(t, f.content("", "README.md"), "fresh\n")
	if got := server.fetched.Load(); got > whole/20 {
		t.Errorf("a small change fetched %d bytes; the repository is %d", got, whole)
	}
	f.Git("update-ref", "refs/heads/main", "main~1")
	equal(t, f.content("", "README.md"), "hello\n")
}

func TestBadFetchSpoilsNothing(t *testing.T) {
	server, f := newRemote(t)
	f.content("", "README.md")
	f.Commit("main", "Change", files{"README.md": "fresh\n"})
	fetch := func(r *http.Request) bool { return isPost(r, "git-upload-pack") }
	for _, change := range []func([]byte) []byte{
		func(body []byte) []byte { return body[:len(body)-40] },
		func(body []byte) []byte { body[len(body)-60] ^= 1; return body },
		func([]byte) []byte { return []byte("<html>") },
	} {
		server.spoil(fetch, change)
		fails(t, f.tryRead("git_log", args{}).GetFailure(), unavailable, "fetch")
	}
	server.spoil(func(r *http.Request) bool { return !fetch(r) }, func(body []byte) []byte { return bytes.TrimSuffix(body, []byte("0000")) })
	fails(t, f.tryRead("git_log", args{}).GetFailure(), unavailable, "incomplete")
	server.meddle(nil)
	equal(t, f.content("", "README.md"), "fresh\n")
}

func TestFetchedObjectsLeaveNoFileBehind(t *testing.T) {
	f := newGitServer(seeded(t)).serve()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	f.content("", "README.md")
	left, err := os.ReadDir(temporary)
	must(t, err)
	equal(t, len(left), 0)
}

func TestWriteTokenIsSentOnlyByApply(t *testing.T) {
	server, f := newRemote(t)
	f.Commit("main", "Leak", files{"leak": readToken + " " + writeToken})
	equal(t, f.content("", "leak"), "[REDACTED] [REDACTED]")
	call := f.commitCall("main", put("a", "a"))
	preview := f.preview(call)
	f.Observe(call, preview.GetBeforeJson(), "")
	equal(t, server.writeTokenUsed.Load(), 0)
	f.finish(call, preview)
	f.Fsck()

	readOnly := serve(f.Repo, server.endpoint, server.settings[0], strings.ReplaceAll(server.settings[1], "/write'", "/read'"))
	call = readOnly.commitCall("main", put("b", "b"))
	readOnly.doesNotApply(call, readOnly.preview(call), rejected, "refused the adapter's credential")
}

func TestServerMustHaveATrustedCertificate(t *testing.T) {
	server, f := newRemote(t)
	f.content("", "README.md")
	fails(t, serve(f.Repo, server.endpoint, server.settings[1]).tryRead("git_log", args{}).GetFailure(), unavailable, "certificate")
}

func TestRedirectIsFollowedOnlyWithinTheServer(t *testing.T) {
	server, f := newRemote(t)
	elsewhere := newGitServer(f.Repo)
	elsewhere.meddle(func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("the token reached another server") })
	server.meddle(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		switch name, rest, _ := strings.Cut(r.URL.RequestURI()[1:], "/"); name {
		case "renamed":
			http.Redirect(w, r, server.endpoint+"/"+rest, http.StatusMovedPermanently)
		case "gone":
			http.Redirect(w, r, elsewhere.endpoint+"/"+rest, http.StatusMovedPermanently)
		default:
			backend.ServeHTTP(w, r)
		}
	})
	at := func(name string) fixture {
		return serve(f.Repo, strings.Replace(server.endpoint, "repo.git", name, 1), server.settings...)
	}
	renamed := at("renamed")
	renamed.run(renamed.commitCall("main", put("a", "a")))
	fails(t, at("gone").tryRead("git_log", args{}).GetFailure(), unavailable, "redirects to")
	fails(t, at("none").tryRead("git_log", args{}).GetFailure(), unavailable, "no such repository")
}

func TestPushComparesAndSwaps(t *testing.T) {
	server, f := newRemote(t)
	beforePush := func(path string) {
		server.meddle(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			if isPost(r, "git-receive-pack") {
				server.meddle(nil)
				f.Commit("main", "Rival", files{path: "rival"})
			}
			backend.ServeHTTP(w, r)
		})
	}
	beforePush("unrelated")
	f.run(f.commitCall("main", put("a", "ours")))
	equal(t, f.Show("main", "unrelated"), "rival")

	beforePush("a")
	call := f.commitCall("main", put("a", "ours again"))
	fails(t, f.Apply(call, f.preview(call).GetStateDigest()).GetFailure(), stateChanged, "")
	equal(t, f.Show("main", "a"), "rival")
}

// Each landing is a fetch, so this also passes the point at which packs are merged.
func TestConcurrentPushesAllLand(t *testing.T) {
	_, f := newRemote(t)
	raceCommits(t, 68, f)
}

func TestPushIsUnknownOnlyIfItsAnswerIsLost(t *testing.T) {
	server, f := newRemote(t)
	call := f.commitCall("main", put("a", "a"))
	preview := f.preview(call)
	f.Write("hooks/pre-receive", "#!/bin/sh\necho needs a review\nexit 1\n")
	hook := filepath.Join(f.Path, "hooks/pre-receive")
	must(t, os.Chmod(hook, 0o700))
	f.doesNotApply(call, preview, rejected, "needs a review")
	must(t, os.Remove(hook))

	f.Git("config", "receive.hideRefs", "refs/heads/main")
	f.doesNotApply(call, preview, unavailable, "different tips")
	f.Git("config", "--unset", "receive.hideRefs")

	server.spoil(func(r *http.Request) bool { return isPost(r, "git-receive-pack") }, func([]byte) []byte { return nil })
	equal(t, f.Apply(call, preview.GetStateDigest()).GetStatus(), adapterv1.ApplyStatus_APPLY_STATUS_UNKNOWN)
	equal(t, f.Observe(call, preview.GetBeforeJson(), "").GetStateJson(), preview.GetAfterJson())
}
