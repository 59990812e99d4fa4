package git

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

// BenchmarkAgainstGit times each Read beside the git command that answers the
// same question. "first" opens the adapter anew for each call; "warm" doesn't.
// INTERLOCK_BENCH_REPO names a place to keep the repository between runs.
func BenchmarkAgainstGit(b *testing.B) {
	repo := benchmarkRepo(b)
	const file = "net/http/server.go"
	old := repo.Git("rev-parse", "main~200")
	adapter := adapterFile(b, 8<<20, repo.Path) // one page holds all that git prints
	for _, c := range []struct {
		name, git, tool string
		args            args
	}{
		{"show", "show main:" + file, "git_read_file", args{"path": file}},
		{"ls-tree", "ls-tree -r main", "git_list_files", args{}},
		{"log", "log -1000 main", "git_log", args{"limit": 1000}},
		{"log-path", "log -1000 main -- " + file, "git_log", args{"limit": 1000, "path": file}},
		{"diff-one", "diff main~1 main", "git_diff", args{}},
		{"diff-200", "diff " + old + " main", "git_diff", args{"base": old}},
		{"grep", "grep -n ErrShortWrite main", "git_grep", args{"pattern": "ErrShortWrite"}},
		{"grep-i", "grep -n -i deadlineexceeded main", "git_grep", args{"pattern": "deadlineexceeded", "ignore_case": true}},
		{"grep-regexp", `grep -n -E ^func.*Marshal[A-Z][a-z]+\( main`, "git_grep", args{"pattern": `^func.*Marshal[A-Z][a-z]+\(`}},
		{"grep-no-literal", `grep -n -E [A-Z]{12}[0-9]{4} main`, "git_grep", args{"pattern": `[A-Z]{12}[0-9]{4}`}},
		{"branch", "branch -v", "git_branches", args{}},
	} {
		text, err := json.Marshal(c.args)
		must(b, err)
		call := func(b *testing.B, service *kit.Service) {
			response, err := service.Read(b.Context(), &adapterv1.ReadRequest{Call: &adapterv1.Call{Component: "repo", Tool: c.tool, ArgsJson: string(text), Scope: []string{"*"}}})
			must(b, err)
			succeeds(b, response.GetFailure())
		}
		b.Run(c.name+"/git", func(b *testing.B) {
			for b.Loop() {
				repo.Git(strings.Fields(c.git)...)
			}
		})
		b.Run(c.name+"/first", func(b *testing.B) {
			for b.Loop() {
				call(b, mustOpen(b, adapter))
			}
		})
		b.Run(c.name+"/warm", func(b *testing.B) {
			service := mustOpen(b, adapter)
			for call(b, service); b.Loop(); {
				call(b, service)
			}
		})
	}
}

// benchmarkRepo is Go's own source with 5,000 commits on top, packed by git gc.
func benchmarkRepo(b *testing.B) gittest.Repo {
	kept := os.Getenv("INTERLOCK_BENCH_REPO")
	if _, err := os.Stat(kept); err == nil {
		return gittest.Repo{Path: kept, T: b}
	}
	goroot, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	must(b, err)
	source, all := os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src")), files{}
	var editable []string
	must(b, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		if all[path] = string(content); strings.HasSuffix(path, ".go") && len(content) < 200<<10 {
			editable = append(editable, path)
		}
		return err
	}))
	var stream strings.Builder
	stream.WriteString(gittest.Stream("main", "Import", 0, "", all))
	random := rand.New(rand.NewPCG(1, 1))
	for i := 1; i <= 5000; i++ {
		changed := files{}
		for j := range 3 {
			path := editable[random.IntN(len(editable))]
			if j == 0 && i%100 == 0 {
				path = "net/http/server.go"
			}
			lines := strings.SplitAfter(all[path], "\n")
			for range 3 {
				lines = slices.Insert(lines, random.IntN(len(lines)), fmt.Sprintf("// change %d\n", i))
			}
			all[path] = strings.Join(lines, "")
			changed[path] = all[path]
		}
		stream.WriteString(gittest.Stream("main", fmt.Sprintf("Change %d\n\nIt touches three files.\n", i), i, "", changed))
		if i%50 == 0 {
			fmt.Fprintf(&stream, "reset refs/heads/topic/%d\nfrom refs/heads/main\n", i)
		}
	}
	repo := gittest.Init(b, "--bare")
	repo.Feed(stream.String(), "fast-import", "--quiet")
	repo.Git("repack", "-adf")
	repo.Git("gc")
	if kept != "" {
		must(b, os.CopyFS(kept, os.DirFS(repo.Path)))
	}
	return repo
}
