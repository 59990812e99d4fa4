package sandbox

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTheBoxHasNoNetworkPrivilegesOrEnvironment(t *testing.T) {
	t.Setenv("ADAPTER_SECRET", "hunter2")
	t.Setenv("XDG_SEEN_BY_PODMAN", "hunter2")
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	fetch := "busybox wget -q -O - " + server.URL

	s := newSite(t, files{"outside": "private", "project/inside": "public"})
	must(t, os.Symlink(s.path("outside"), s.path("project/link")))
	reach := []string{fetch, "cat " + s.path("outside"), "cat link", "cat ../outside"}
	s.serve(flags{mode: "host"}).try(false, reach, []string{"env | grep hunter2"})
	s.serve(flags{}).try(false, []string{
		"cat inside", "touch new /tmp/new",
		fmt.Sprintf(`[ "$(id -u)" = %d ]`, os.Getuid()),
		"httpd -p 127.0.0.1:8080 && wget -q -O - http://127.0.0.1:8080/inside",
		`[ "$(ls /sys/class/net)" = lo ]`,
		"grep -E '^CapBnd:.0+$' /proc/self/status", "grep '^NoNewPrivs:.1' /proc/self/status",
		"grep -E '^[^ ]+ / [^ ]+ ro' /proc/mounts",
	}, append(reach, "env | grep hunter2", "touch /new", "chown 0 inside", "chroot / true"))
	if requests.Load() != 1 {
		t.Errorf("the listener had %d requests, want only the host's", requests.Load())
	}
}

func TestTheNarrowerDenyWinsAndNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{
		"project/.git/hooks/sample": "", "project/lib/sub/.git/config": "",
		"project/config/prod/key": "private", "project/config/prod/notes": "public",
		"models/weights": "public", "models/licences/key": "private", "cache/old": "", "docs/page": "public",
		"allow.kdl": `sandbox_allow {
			mount path="models" target="/models"
			mount path="cache" mode="rw" target="/cache"
			deny path="models/licences"
			deny path="project/config/prod/key"
		}`,
	}, "allow_file: allow.kdl", "state_dir: state")
	listener, err := net.Listen("unix", s.path("cache/s"))
	must(t, err)
	defer listener.Close() //nolint:errcheck // the test is over
	before := s.listing("project") + s.listing("models") + s.listing("cache")

	s.serve(flags{readOnly: []string{s.path("docs")}}).try(false, []string{
		"cat /models/weights config/prod/notes .git/hooks/sample " + s.path("docs/page"),
		"for dir in /cache . config/prod lib/sub; do touch $dir/new && rm $dir/new || exit; done",
	}, []string{
		"cat config/prod/key", "chmod 644 config/prod/key", "rm -f config/prod/key", "mv config moved", "mv config/prod config/moved",
		"cat /models/licences/key", "ls /models/licences", "touch /models/new", "touch " + s.path("docs/new"), "test -S /cache/s",
		"touch .git/hooks/pre-commit", "mv .git moved", "touch lib/sub/.git/config", "mv lib moved",
	})
	s.try(true, []string{"cat config/prod/notes", "touch /tmp/new"}, []string{"touch new", "touch config/prod/new", "touch /cache/new", "cat config/prod/key"})

	if after := s.listing("project") + s.listing("models") + s.listing("cache"); after != before {
		t.Errorf("the folders were\n%s\nand are\n%s", before, after)
	}
	if state := s.listing("state"); strings.Contains(state, "/state/interlock-") {
		t.Errorf("a box's files remain:\n%s", state)
	}
}

func TestANewRepositoryIsDisarmed(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"project/old/.git/HEAD": ""}).serve(flags{})
	r := s.run(shell("mkdir -p .git/hooks && touch .git/hooks/pre-commit"))
	_, newErr := os.Stat(s.path("project/.git"))
	_, oldErr := os.Stat(s.path("project/old/.git"))
	if newErr == nil || oldErr != nil || len(r.Added) != 3 || !strings.HasPrefix(r.Added[0], ".git-untrusted-") {
		t.Errorf("the run gives %+v, and leaves\n%s", r, s.listing("project"))
	}
}
