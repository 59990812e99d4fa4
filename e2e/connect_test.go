package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// ownRepository makes a repository with a work tree, as a user has.
func ownRepository(t *testing.T) string {
	dir := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("My own\n"), 0o600))
	harness.Git(t, dir, "init", "--initial-branch=main")
	harness.Git(t, dir, "add", ".")
	harness.Git(t, dir, "commit", "-m", "Begin")
	return dir
}

func TestARunningInstallTakesUpAConnectedRepositoryReadOnly(t *testing.T) {
	t.Parallel()
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Up(harness.FullMode)
	harness.Interlock(t, "connect", "git", "mine", ownRepository(t), "--dir", install.Dir).Want(0, "Connected mine", "1 branch")
	harness.Await(t, "a read of the new component", func() bool {
		return strings.Contains(gate.Agent.Call("mine", "git_read_file", readme).GetResultJson(), "My own")
	})
	wantRefusal(t, gate.Agent.Call("mine", "git_commit", commitTo("fix")), gatev1.Code_CODE_OUT_OF_SCOPE)
	wantRefusal(t, gate.Approver.Call("mine", "git_read_file", readme), gatev1.Code_CODE_UNKNOWN_COMPONENT)
}

func TestConnectOnlyAddsLinesToDataYAML(t *testing.T) {
	t.Parallel()
	repository := ownRepository(t)
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, restyle := range map[string]func(string) string{
		"CRLF":             replacing("\n", "\r\n"),
		"BOM":              func(text string) string { return "\ufeff" + text[strings.Index(text, "\nzones:")+1:] },
		"comments":         replacing("\nzones:\n", "\nzones: # ours\n# dev first\n\n", "\nbindings:\n", "\nbindings:\n      # people\n"),
		"four spaces":      replacing("\n  ", "\n    "),
		"unindented lists": replacing("\n  - ", "\n- ", "\n    ", "\n  "),
		"anchors":          replacing("\nzones:\n", "\nzones: &zones\n", "\nbindings:\n", "\nbindings: &bindings\n"),
		"no last newline":  strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			install := harness.Init(t)
			before := restyle(install.Read(harness.PolicyData))
			install.Write(harness.PolicyData, before)
			harness.Interlock(t, "connect", "git", "mine", repository, "--dir", install.Dir).Want(0)

			after := install.Read(harness.PolicyData)
			kept := slices.DeleteFunc(slices.Collect(strings.Lines(after)), func(line string) bool { return strings.Contains(line, "mine") })
			mixedEndings := strings.Contains(after, "\r") && strings.Count(after, "\r\n") != strings.Count(after, "\n")
			if strings.TrimSpace(strings.Join(kept, "")) != strings.TrimSpace(before) || mixedEndings {
				t.Errorf("the operator's text changed:\n%q", after)
			}
			install.Up().Agent.Run("call", "mine", "git_read_file", readme).Want(0, "My own")
		})
	}
}

func TestAFailingConnectChangesNothing(t *testing.T) {
	t.Parallel()
	install, repository := harness.Init(t), ownRepository(t)
	fails := func(complaint string, args ...string) {
		t.Helper()
		before := contents(t, install.Dir)
		harness.Interlock(t, append([]string{"connect", "git", "--dir", install.Dir}, args...)...).Want(1, complaint)
		if !maps.Equal(before, contents(t, install.Dir)) {
			t.Errorf("connect %v changed the install", args)
		}
	}
	fails("the test failed", "mine", t.TempDir())
	fails("choose another name", "demo", repository)
	fails("a component's name is", "../mine", repository)
	fails("would not load", "mine", repository, "--for", "nobody")
	fails("zones.dev: exists already", "dev", repository)
	install.Write(harness.PolicyData, `{roles: {admin: {rights: [admin]}}, zones: {}, bindings: [{role: admin, subjects: ["user:admin"]}]}`)
	fails("in brackets", "mine", repository)
}
