package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
)

// matchesIn returns the first group of each match in a file of the source tree.
func matchesIn(t *testing.T, file, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(t), file))
	harness.Must(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

// codeIn joins a page's code blocks of one language.
func codeIn(t *testing.T, page, language string) string {
	t.Helper()
	blocks := matchesIn(t, page, "(?s)```"+language+"\n(.*?)```")
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return strings.Join(blocks, "")
}

func TestEveryTestThatTheGuaranteesNameExists(t *testing.T) {
	t.Parallel()
	var tests []string
	harness.Must(t, fs.WalkDir(os.DirFS(testbed.Root(t)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			tests = append(tests, matchesIn(t, path, `(?m)^func (Test\w+)\(`)...)
		}
		return err
	}))
	named := matchesIn(t, "docs/guarantees.md", `\b(Test[A-Z]\w*)`)
	if len(named) == 0 {
		t.Error("docs/guarantees.md names no test")
	}
	for _, name := range named {
		if !slices.Contains(tests, name) {
			t.Errorf("docs/guarantees.md names %s, which is gone", name)
		}
	}
}

// standInClone is a repository with the Makefile and the built programs.
func standInClone(t *testing.T) string {
	dir := t.TempDir()
	harness.Git(t, dir, "init", "--initial-branch=main")
	harness.Git(t, dir, "commit", "--allow-empty", "-m", "Start")
	harness.Must(t, os.Symlink(harness.Bin(), filepath.Join(dir, "bin")))
	for _, name := range []string{"Makefile", "scripts"} {
		harness.Must(t, os.Symlink(filepath.Join(testbed.Root(t), name), filepath.Join(dir, name)))
	}
	return dir
}

// A command must succeed, unless its comment says "exit N". If the comment
// starts with a word in capitals, the command must print it.
func TestTheReadmesCommandsWork(t *testing.T) {
	t.Parallel()
	dir := standInClone(t)
	env := []string{"HOME=" + t.TempDir(), "UP_FLAGS=" + anyPorts, "PATH=" + os.Getenv("PATH") + ":" + filepath.Dir(testbed.Program(t, "grpcurl"))}
	testbed.Program(t, "curl")
	var (
		exports string
		server  *harness.Process
		promise = regexp.MustCompile(`  # ([A-Z_]+)(?:, exit (\d))?$`)
		checks  = regexp.MustCompile(`^make (test|lint)`)
	)
	for line := range strings.Lines(strings.ReplaceAll(codeIn(t, "README.md", "sh"), "\\\n", "")) {
		line = strings.TrimSpace(line)
		shell := func(phrase, replacement string) *exec.Cmd {
			command := harness.Command(env, "sh", "-ec", exports+strings.Replace(line, phrase, replacement, 1))
			command.Dir = dir
			return command
		}
		switch promised := promise.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "export "):
			exports += line + "\n"
		case strings.Contains(line, "make run"):
			if server != nil {
				server.Stop()
			}
			server = harness.Start(t, shell("make ", "exec make --assume-old=build "))
			server.AwaitLog("Interlock is ready")
		case checks.MatchString(line): // running them would run this test again
			harness.Run(t, shell("make ", "make --dry-run ")).Want(0)
		case promised != nil:
			code, _ := strconv.Atoi(promised[2])
			harness.Run(t, shell("", "")).Want(code, promised[1])
		default:
			harness.Run(t, shell("make ", "make --assume-old=build ")).Want(0)
		}
	}
}

func TestTheAuditPagesProgramVerifiesAnExport(t *testing.T) {
	t.Parallel()
	python := testbed.Program(t, "python3")
	install := harness.Init(t)
	install.LetCommitsStand()
	gate := install.Up(harness.FullMode)
	gate.Agent.Run("call", "demo", "git_commit", commitTo("fix")).Want(0)
	gate.Agent.Run("call", "demo", "caf\u00e9", "\u202e\U0001f600").Want(2)

	commands := harness.Command([]string{"INTERLOCK_ADDRESS=" + gate.URL, "INTERLOCK_TOKEN=" + gate.Admin.Token, "PATH=" + harness.Bin()},
		"sh", "-ec", codeIn(t, "docs/audit.md", "sh"))
	commands.Dir = install.Dir
	harness.Run(t, commands).Want(0, "UNKNOWN_TOOL", "whole")
	head := &adminv1.Head{}
	gate.Admin.Run("audit", "verify", "-o", "json").Want(0).Decode(head)

	verify := func(export string) harness.Result {
		command := harness.Command(nil, python, "-c", codeIn(t, "docs/audit.md", "python"))
		command.Stdin = strings.NewReader(export)
		return harness.Run(t, command)
	}
	export := install.Read("audit.jsonl")
	verify(export).Want(0, fmt.Sprint(head.GetSeq(), " ", head.GetHash()))
	for _, inRecordOrEvidence := range []string{"agent:demo", "Say hello"} {
		verify(strings.ReplaceAll(export, inRecordOrEvidence, "other")).Want(1, "broken at record")
	}
}

func TestTheReadmeShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	varying := regexp.MustCompile(`\b([0-9a-f]{64}|[0-9a-f]{40}|1[0-9a-z]{20}|[0-9-]{10}T[0-9:]{8}Z)\b|127.0.0.1:\d+|(stop|rearm) [0-9a-z]{8}\b`)
	steady := func(text string) string { return strings.TrimSpace(varying.ReplaceAllString(text, "")) }
	printed := harness.Run(t, makeCommand(t, "--silent", "demo")).Text()
	if steady(printed) != steady(codeIn(t, "README.md", "text")) {
		t.Errorf("the README is out of date; the demo prints:\n%s", printed)
	}
}
