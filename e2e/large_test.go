package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// largeRepository has 3,000 files and 5,000 commits, each of which writes one file.
func largeRepository(t *testing.T) string {
	dir := t.TempDir()
	harness.Git(t, dir, "init", "--bare", "--initial-branch=main")
	var stream strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Ann <ann@example.com> %d +0000\ndata <<.\nChange %d\n.\n", 1_700_000_000+i, i)
		fmt.Fprintf(&stream, "M 644 inline dir%d/file%d.txt\ndata <<.\nversion %d\n.\n", i%50, i%3000, i)
	}
	importer := harness.Command(nil, testbed.Program(t, "git"), "-C", dir, "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(stream.String())
	harness.Run(t, importer).Want(0)
	return dir
}

func TestALargeRepositoryIsReadAndChangedAsGitSeesIt(t *testing.T) {
	t.Parallel()
	install, repository := harness.Init(t), largeRepository(t)
	install.Edit("adapters/demo.yaml", "../demo.git", repository)
	install.LetCommitsStand()
	agent := install.Up(harness.FullMode).Agent
	for _, c := range []struct{ tool, args, git, compared string }{
		{"git_read_file", `{"path": "dir7/file7.txt"}`, "show main:dir7/file7.txt", `version \d+`},
		{"git_grep", `{"pattern": "version 42[0-9]7"}`, "grep -E version.42[0-9]7 main", `dir\d+/file\d+\.txt|version \d+`},
		{"git_log", `{"path": "dir7/file7.txt"}`, "log --format=%s main -- dir7/file7.txt", `Change \d+`},
	} {
		compared := regexp.MustCompile(c.compared)
		got := compared.FindAllString(agent.Call("demo", c.tool, c.args).GetResultJson(), -1)
		want := compared.FindAllString(harness.Git(t, repository, strings.Fields(c.git)...), -1)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s found %q, and git %q", c.tool, got, want)
		}
	}
	wantOutcome(t, agent.Call("demo", "git_commit", commitTo("fix")), gatev1.Outcome_OUTCOME_VERIFIED)
	if changed := harness.Git(t, repository, "diff", "--name-only", "main", "fix"); changed != "hello.txt" {
		t.Errorf("git sees changes to %q", changed)
	}
}
