package git

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
)

// The names are those around which Git's order of folders and files differs from plain sorting.
func randomPath(random *rand.Rand) string {
	names := []string{"a", "a.b", "a-b", "a0", "b c", "é"}
	parts := make([]string, 1+random.IntN(3))
	for i := range parts {
		parts[i] = names[random.IntN(len(names))]
	}
	return strings.Join(parts, "/")
}

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(30) {
		text.WriteString([]string{"one\n", "Two\n", "\n", "three\r\n", "-- four\n", "five", fmt.Sprintln(random.IntN(50))}[random.IntN(7)])
	}
	return text.String()
}

// Git applies each preview's diff to its own index, and must reach the tree that was committed.
func TestRandomCommitsAgreeWithGit(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	f.Git("read-tree", "main")
	model := map[string]string{}
	for round := range 60 {
		changes := map[string]args{}
		for range 1 + random.IntN(4) {
			path := randomPath(random)
			for _, other := range slices.Sorted(maps.Keys(model)) {
				if strings.HasPrefix(other, path+"/") || strings.HasPrefix(path, other+"/") {
					delete(model, other)
					if changes[other] = remove(other); f.Command("cat-file", "blob", "main:"+other).Run() != nil {
						delete(changes, other)
					}
				}
			}
			model[path] = randomText(random)
			changes[path] = put(path, model[path])
		}
		before := f.Git("rev-parse", "main^{tree}")
		preview, undo := f.run(f.commitCall("main", slices.Collect(maps.Values(changes))...))
		f.Feed(preview.GetDiff(), "apply", "--cached", "--allow-empty", "--whitespace=nowarn")
		after := f.Git("write-tree")
		equal(t, f.Git("rev-parse", "main^{tree}"), after)
		if round%10 == 9 {
			_, redo := f.run(f.Call(undo.GetTool(), undo.GetArgsJson()))
			equal(t, f.Git("rev-parse", "main^{tree}"), before)
			f.undo(redo)
			f.Git("repack", "-adf")
		}
	}
	for path, text := range model {
		equal(t, f.content("", path), text)
	}
	f.Fsck()
}

func TestRandomHistoryReadsAsItDoesInGit(t *testing.T) {
	t.Parallel()
	repo, random := gittest.Init(t, "--bare"), rand.New(rand.NewPCG(3, 4))
	stream := []string{gittest.Stream("main", "Root", 0, "", files{"root": "x"}), "reset refs/heads/side\nfrom refs/heads/main\n"}
	for i := range 150 {
		branches, links := []string{"main", "side"}, ""
		random.Shuffle(2, func(i, j int) { branches[i], branches[j] = branches[j], branches[i] })
		if i > 5 && random.IntN(5) == 0 {
			links = "merge refs/heads/" + branches[1] + "\n"
		}
		stream = append(stream, gittest.Stream(branches[0], fmt.Sprint(i), i+random.IntN(4), links, files{randomPath(random): numberedLines(40, "same %d") + randomText(random)}))
	}
	repo.Feed(strings.Join(stream, ""), "fast-import", "--quiet")
	repo.Git("-c", "repack.useDeltaBaseOffset=false", "repack", "-adf")
	for _, f := range []fixture{serve(repo, repo.Path, "options: {cache_mib: 1}"), newGitServer(repo).serve()} {
		for _, path := range []string{"", "a", "a/a", "a.b", "é/a0", "root", "none"} {
			var ids []string
			for _, page := range pages[logResult](f, "git_log", args{"path": path, "limit": 50}) {
				for _, commit := range page.Commits {
					ids = append(ids, commit.ID)
				}
			}
			equal(t, strings.Join(ids, "\n"), f.Git(strings.Fields("rev-list main -- "+path)...))
		}
		for _, pattern := range []string{"two", "^(one|five)", "[0-9]{2}$", "e.*o", "^.$"} {
			var lines []string
			for _, page := range pages[grepResult](f, "git_grep", args{"pattern": pattern, "ignore_case": true}) {
				lines = append(lines, grepLines(page)...)
			}
			equal(t, strings.TrimSpace(strings.Join(lines, "\n")), f.Git("-c", "core.quotePath=false", "grep", "-niE", pattern, "main"))
		}
		for _, base := range []string{"side", f.Git("rev-parse", "main~10")} {
			f.Git("read-tree", base)
			f.Feed(f.wholeDiff(args{"base": base}), "apply", "--cached", "--allow-empty", "--whitespace=nowarn")
			equal(t, f.Git("write-tree"), f.Git("rev-parse", "main^{tree}"))
		}
	}
}
