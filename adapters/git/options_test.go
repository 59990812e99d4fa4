package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

func tryOpen(t testing.TB, file string) (*kit.Service, error) {
	config, err := adapterconfig.Load(file)
	must(t, err)
	return kit.Open(Adapter(), config, floor.Floor{})
}

func mustOpen(t testing.TB, file string) *kit.Service {
	service, err := tryOpen(t, file)
	must(t, err)
	return service
}

// Opening contacts nothing, so these names are never looked up.
func TestEndpointsAreCheckedWithFileAndLine(t *testing.T) {
	for endpoint, want := range map[string]string{
		"repo.git": "", "/srv/a:b.git": "", "file:///srv/repo.git": "", "https://git.invalid/a.git": "",
		"http://127.0.0.1:3000/a.git": "", "http://localhost/a.git": "", "http://[::1]/a.git": "",
		"http://git.invalid/a.git": "loopback only", "http://127.0.0.1.invalid/a.git": "loopback only",
		"ssh://git.invalid/a.git": "must be", "git@git.invalid:a/b.git": "must be", "git://git.invalid/a": "must be",
		"ext::true": "must be", "file://host/a": "must be", "https:///a": "must be", "https://git.invalid/a?b=c": "must be",
	} {
		if _, err := tryOpen(t, adapterFile(t, pageBytes, endpoint)); want == "" {
			must(t, err)
		} else if err == nil {
			t.Errorf("%s was accepted", endpoint)
		} else {
			holds(t, err.Error(), "git.yaml:5: components[0].endpoint", want)
		}
	}
}

func TestOptionsThatWouldDoNothingAreRefused(t *testing.T) {
	for _, option := range []string{
		"protected_branch: [main]", "protected_branches: [refs/heads/main]", "protected_paths: [/policy/*]", "protected_paths: [policy/]",
		"author: nobody", `author: "A\nB <a@b>"`, "default_branch: HEAD", "cache_mib: 0", "username: 'a:b'",
		"forge: gitea", "forge: gitlab", "forge_api: 'https://git.invalid'",
	} {
		if _, err := tryOpen(t, adapterFile(t, pageBytes, "repo.git", "options: {"+option+"}")); err == nil {
			t.Errorf("%s was accepted", option)
		} else {
			holds(t, err.Error(), "git.yaml:6")
		}
	}
}

func TestMissingRepositoryFailsClearlyAndRecovers(t *testing.T) {
	file := adapterFile(t, pageBytes, "demo.git")
	service := mustOpen(t, file)
	if _, err := service.Check(t.Context(), "repo"); err == nil {
		t.Fatal("a missing repository passed the check")
	} else {
		holds(t, err.Error(), "no Git repository")
	}
	demo := gittest.Repo{Path: filepath.Join(filepath.Dir(file), "demo.git"), T: t}
	must(t, createDemo(t.Context(), demo.Path))
	found, err := service.Check(t.Context(), "repo")
	must(t, err)
	equal(t, found, "1 branch; main is at "+demo.Tip("main")[:7])
}

func TestDemoIsSoundAndOverwritesNothing(t *testing.T) {
	demo := gittest.Repo{Path: filepath.Join(t.TempDir(), "new", "demo.git"), T: t}
	must(t, createDemo(t.Context(), demo.Path))
	demo.Fsck()
	equal(t, demo.Show("HEAD", "README.md"), demoReadme)
	equal(t, os.IsExist(createDemo(t.Context(), demo.Path)), true)
}
