package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/objects"
)

func TestPagesAddUpToTheFileWhileTheBranchMoves(t *testing.T) {
	f := newFixture(t)
	texts := files{"lines": numberedLines(4000, "line \"%d\"\t\x01é"), "one-line": strings.Repeat("世界\\", 9000), "empty": ""}
	f.Commit("main", "Add", texts)
	for path, text := range texts {
		equal(t, f.content("", path), text)
	}
	first := read[fileResult](f, "git_read_file", args{"path": "lines"})
	f.Commit("main", "Replace", files{"lines": "gone\n"})
	second := read[fileResult](f, "git_read_file", args{"path": "lines", "cursor": first.Cursor})
	equal(t, strings.HasPrefix(texts["lines"], *first.Content+*second.Content), true)
}

func TestListingsComeInPagesWithNothingLostOrRepeated(t *testing.T) {
	f := newFixture(t)
	many, branches := files{}, ""
	for i := range 700 {
		many[fmt.Sprintf("many/%d/file", i)] = numberedLines(1+i%3, "needle %d")
	}
	many["many/long"] = numberedLines(2500, "needle %d")
	tip := f.Commit("main", strings.Repeat("\x01", 9000), many)
	for i := range 60 {
		branches += fmt.Sprintf("create refs/heads/b/%d %s\n", i, tip)
	}
	f.Feed(branches, "update-ref", "--stdin")

	var listed, found, names []string
	for _, page := range pages[listResult](f, "git_list_files", args{"path": "many"}) {
		for _, file := range page.Files {
			listed = append(listed, file.Path)
		}
	}
	equal(t, strings.Join(listed, "\n"), f.Git("ls-tree", "-r", "--name-only", "main", "many"))
	for _, page := range pages[grepResult](f, "git_grep", args{"pattern": "needle"}) {
		found = append(found, grepLines(page)...)
	}
	equal(t, strings.Join(found, "\n"), f.Git("grep", "-n", "needle", "main"))
	for _, page := range pages[branchesResult](f, "git_branches", args{}) {
		for _, branch := range page.Branches {
			names = append(names, branch.Name)
		}
	}
	equal(t, strings.Join(names, "\n"), f.Git("branch", "--format=%(refname:short)"))
	equal(t, f.wholeDiff(args{}), withoutIndexLines(f.Feed("", "diff", "main~1", "main")))
	log := pages[logResult](f, "git_log", args{"limit": 1})
	equal(t, len(log), 2)
	equal(t, log[0].Commits[0].MessageCut, true)
}

func grepLines(page grepResult) (lines []string) {
	for _, m := range page.Matches {
		lines = append(lines, fmt.Sprintf("main:%s:%d:%s", m.Path, m.Line, m.Text))
	}
	return lines
}

func withoutIndexLines(diff string) string {
	var kept strings.Builder
	for line := range strings.Lines(diff) {
		if !strings.HasPrefix(line, "index ") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestBadCursorsAreRefused(t *testing.T) {
	f := newFixture(t)
	tip := f.Commit("main", "Add", files{"accent": "é\n"})
	for tool, cursor := range map[string]string{"git_read_file": tip + "--0-1", "git_diff": tip + "--99-0", "git_log": "main--0-0", "git_list_files": tip + "---1-0"} {
		fails(t, f.tryRead(tool, args{"path": "accent", "cursor": cursor}).GetFailure(), invalid, "cursor:")
	}
}

func TestWhatIsNotTextIsFlagged(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "caf\xe9", files{"odd/nul": "word\x00", "odd/latin": "word caf\xe9\n", "odd/caf\xe9": "x\n"})
	for _, path := range []string{"odd/nul", "odd/latin"} {
		file := read[fileResult](f, "git_read_file", args{"path": path})
		equal(t, file.Binary && file.Content == nil, true)
		equal(t, read[grepResult](f, "git_grep", args{"pattern": "word", "path": path}).Matches[0], match{Path: path, Binary: true})
		f.refuses(f.commitCall("main", edit(path, "word", "x")), rejected, "binary")
	}
	holds(t, f.wholeDiff(args{}), "Binary files /dev/null and b/odd/latin differ", `+++ "b/odd/caf\351"`)
	holds(t, f.tryRead("git_list_files", args{}).GetResultJson(), `"escaped":true`, `odd/caf\\xe9`)
	holds(t, f.tryRead("git_log", args{}).GetResultJson(), `"escaped":true`, `caf\\xe9`)
}

func TestLongMatchingLineIsCutAroundTheMatch(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"min.js": strings.Repeat("世", 50000) + "needle" + strings.Repeat("界", 50000)})
	m := read[grepResult](f, "git_grep", args{"pattern": "NEEDLE", "ignore_case": true}).Matches[0]
	holds(t, m.Text, "世needle界")
	equal(t, m.Cut && !strings.Contains(m.Text, "\ufffd"), true)
	fails(t, f.tryRead("git_grep", args{"pattern": "("}).GetFailure(), invalid, "pattern:")
}

func TestHugeFileIsRefusedAndSpoilsNothingElse(t *testing.T) {
	f := newFixture(t)
	huge := strings.Repeat("0123456789abcde\n", objects.MaxBytes/16+1)
	f.Commit("main", "Add", files{"huge": huge, "huge2": huge + "and a delta\n"})
	check := func(f fixture) {
		for _, path := range []string{"huge", "huge2"} {
			fails(t, f.tryRead("git_read_file", args{"path": path}).GetFailure(), rejected, "16 MiB")
		}
		holds(t, f.tryRead("git_grep", args{"pattern": "hello"}).GetResultJson(), `"too_large":true`, "hello")
		holds(t, f.wholeDiff(args{}), "Large files /dev/null and b/huge differ")
		f.refuses(f.commitCall("main", edit("huge", "0", "1")), rejected, "16 MiB")
	}
	check(f)
	f.Git("gc")
	check(serve(f.Repo, f.Path))
	check(newGitServer(f.Repo).serve())
	_, undo := f.run(f.commitCall("main", remove("huge")))
	f.undo(undo)
}

func TestSymlinksAndSubmodulesAreNamedAndNeverFollowed(t *testing.T) {
	f := newFixture(t)
	module := strings.Repeat("1", 40)
	f.Commit("main", "Add", files{"120000 link": "docs", "160000 module": module})
	for path, want := range map[string]string{"link": "symlink docs", "module": "submodule " + module} {
		file := read[fileResult](f, "git_read_file", args{"path": path})
		equal(t, file.Type+" "+file.Target, want)
		fails(t, f.tryRead("git_read_file", args{"path": path + "/a.md"}).GetFailure(), rejected, "not found")
		f.refuses(f.commitCall("main", put(path, "x")), rejected, "only be deleted")
		f.refuses(f.commitCall("main", put(path+"/a.md", "x")), rejected, "both a file and a folder")
	}
	holds(t, f.wholeDiff(args{}), "+Subproject commit "+module, "new file mode 120000")
	equal(t, len(read[grepResult](f, "git_grep", args{"pattern": "docs"}).Matches), 0)
	fails(t, f.tryRead("git_read_file", args{"path": "docs"}).GetFailure(), rejected, "is a folder")
}

func TestPathsHaveOneSpellingAndNeverReachDotGit(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{
		".git/config", "a/.git", ".GiT/hooks/x", ".git./x", ".git /x", "GIT~1/x", ".git::$INDEX_ALLOCATION/x", ".g\u200cit/x", "\ufeff.git/x",
		"../x", "a/../b", "/etc/passwd", "./README.md", "docs//a.md", "docs/", ".", `docs\a.md`, "a\nb", "a\x00b",
	} {
		for _, tool := range []string{"git_read_file", "git_list_files", "git_log", "git_diff"} {
			fails(t, f.tryRead(tool, args{"path": path}).GetFailure(), invalid, "path:")
		}
		f.refuses(f.commitCall("main", put("fine", ""), put(path, "x")), invalid, "files[1].path:")
	}
	for _, path := range []string{".gitignore", "a.git/b", "git~2", "--output=x", ":(glob)*", "a b/é", "..."} {
		f.run(f.commitCall("main", put(path, path)))
		equal(t, f.content("", path), path)
	}
	f.Fsck()
}

func TestRefsAreOnlyNames(t *testing.T) {
	f := newFixture(t)
	for _, ref := range []string{"HEAD", "refs/heads/main", "main~1", "main^", "main@{0}", "main:README.md", "a..b", "../../HEAD", "/main", "a.lock", "@", "a b"} {
		fails(t, f.tryRead("git_log", args{"ref": ref}).GetFailure(), invalid, "ref:")
		f.refuses(f.commitCall(ref, put("a", "")), invalid, "branch:")
		f.refuses(f.deleteCall(ref), invalid, "branch:")
	}
	fails(t, f.tryRead("git_log", args{"ref": "--all"}).GetFailure(), rejected, "found no branch")
	f.Git("update-ref", "refs/heads/--all", "main")
	equal(t, f.content("--all", "README.md"), "hello\n")
	for _, branch := range []string{"-f", "head", f.Tip("main")} {
		f.refuses(f.commitCall(branch), invalid, "a new branch")
	}
}
