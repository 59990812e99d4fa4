// Package gittest drives real Git, which the adapter's tests take as the truth.
package gittest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Repo is a repository's folder.
type Repo struct {
	Path string
	T    testing.TB
}

// Init makes an empty repository whose HEAD is main.
func Init(t testing.TB, flags ...string) Repo {
	r := Repo{filepath.Join(t.TempDir(), "repo.git"), t}
	Repo{filepath.Dir(r.Path), t}.Git(slices.Concat([]string{"init", "--template=", "--initial-branch=main"}, flags, []string{r.Path})...)
	return r
}

// Env keeps the machine's own settings away from Git.
func Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Ann", "GIT_AUTHOR_EMAIL=ann@example.com", "GIT_COMMITTER_NAME=Ann", "GIT_COMMITTER_EMAIL=ann@example.com",
	}
}

// Command returns a git command that runs in the repository.
func (r Repo) Command(args ...string) *exec.Cmd {
	command := exec.CommandContext(r.T.Context(), "git", args...)
	command.Dir, command.Env = r.Path, Env()
	return command
}

// Feed runs git with the given input, and returns its exact output.
func (r Repo) Feed(input string, args ...string) string {
	r.T.Helper()
	var complaint strings.Builder
	command := r.Command(args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	out, err := command.Output()
	if err != nil {
		r.T.Fatalf("git %v: %v\n%s%.2000s", args, err, &complaint, out)
	}
	return string(out)
}

// Git runs git, and returns its trimmed output.
func (r Repo) Git(args ...string) string {
	r.T.Helper()
	return strings.TrimSpace(r.Feed("", args...))
}

// Tip returns a branch's commit, or "" if there is no such branch.
func (r Repo) Tip(branch string) string {
	out, _ := r.Command("rev-parse", "--verify", "--quiet", "refs/heads/"+branch).Output()
	return strings.TrimSpace(string(out))
}

// Files maps paths to contents. A key may start with a mode: "100755 run.sh".
type Files map[string]string

// Deleted stands for the content of a file to delete.
const Deleted = "\x00deleted"

// Stream returns a commit for git fast-import. links are its from and merge lines.
func Stream(branch, message string, seconds int, links string, files Files) string {
	var out strings.Builder
	fmt.Fprintf(&out, "commit refs/heads/%s\ncommitter Ann <ann@example.com> %d +0000\ndata %d\n%s\n%s", branch, 1700000000+seconds, len(message), message, links)
	for _, key := range slices.Sorted(maps.Keys(files)) {
		mode, path, _ := strings.Cut(key, " ")
		if !slices.Contains([]string{"100755", "120000", "160000"}, mode) {
			mode, path = "100644", key
		}
		switch content := files[key]; {
		case content == Deleted:
			fmt.Fprintf(&out, "D %s\n", path)
		case mode == "160000":
			fmt.Fprintf(&out, "M %s %s %s\n", mode, content, path)
		default:
			fmt.Fprintf(&out, "M %s inline %s\ndata %d\n%s\n", mode, path, len(content), content)
		}
	}
	return out.String()
}

// Commit commits to a branch, which starts from main if it is new, and returns the commit.
func (r Repo) Commit(branch, message string, files Files) string {
	r.T.Helper()
	var from string
	for _, start := range []string{branch, "main"} {
		if tip := r.Tip(start); tip != "" {
			from = "from " + tip + "\n"
			break
		}
	}
	r.Feed(Stream(branch, message, 0, from, files), "fast-import", "--quiet")
	return r.Tip(branch)
}

// Show returns a file's content.
func (r Repo) Show(ref, path string) string {
	r.T.Helper()
	return r.Feed("", "cat-file", "blob", ref+":"+path)
}

// Fsck fails the test unless Git finds the repository sound.
func (r Repo) Fsck() {
	r.T.Helper()
	r.Git("fsck", "--strict", "--full", "--no-dangling")
}

// Fingerprint lists the repository's refs and objects.
func (r Repo) Fingerprint() string {
	r.T.Helper()
	return r.Git("for-each-ref") + "\n" + r.Git("cat-file", "--batch-check", "--batch-all-objects")
}

// Write writes a file below the repository's folder.
func (r Repo) Write(name, text string) {
	r.T.Helper()
	path := filepath.Join(r.Path, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		r.T.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		r.T.Fatal(err)
	}
}
