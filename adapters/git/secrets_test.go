package git

import (
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/redact"
)

const (
	tokenBody = "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7"
	token     = "ghp_" + tokenBody
	withToken = "name: app\ntoken: " + token + "\nurl: postgres://app:Zq7hunter2@db/app\n"
)

func TestNoPageOrCutShowsPartOfASecret(t *testing.T) {
	f := newFixture(t)
	dense := strings.Repeat(token+" ", 3000)
	f.Commit("main", dense, files{"dense": dense, token: "x\n"})
	for tool, arguments := range map[string]args{
		"git_read_file": {"path": "dense"}, "git_diff": {}, "git_log": {}, "git_list_files": {}, "git_branches": {}, "git_grep": {"pattern": " $"},
	} {
		equal(t, f.tryRead(tool, arguments).GetRedacted(), true)
		for _, page := range pages[map[string]any](f, tool, arguments) {
			if text := f.call(tool, page).GetArgsJson(); strings.Contains(text, "Zq") || strings.Contains(text, "ghp") {
				t.Errorf("%s shows part of a secret: %.200s", tool, text)
			}
		}
	}
}

func TestGrepCannotConfirmAGuess(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"config": withToken, "binary": "\x00" + withToken})
	for _, pattern := range []string{"GUESS", "(?i)GUESS", "token: ghp_GUESS", "GUESS|REDACTED", `GUESS|: \[R`, `(?i)GUESS|dact`, `GUESS|D\]`} {
		right := f.tryRead("git_grep", args{"pattern": strings.ReplaceAll(pattern, "GUESS", "Zq7")})
		wrong := f.tryRead("git_grep", args{"pattern": strings.ReplaceAll(pattern, "GUESS", "Zq8")})
		equal(t, right.GetResultJson(), wrong.GetResultJson())
		equal(t, right.GetRedacted(), wrong.GetRedacted())
	}
	equal(t, read[grepResult](f, "git_grep", args{"pattern": "token", "path": "config"}).Matches[0].Text, "token: "+redact.Mark)
}

func TestEditsCannotConfirmAGuessOrUncoverASecret(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"config": withToken})
	wrong := f.Preview(f.commitCall("main", edit("config", "token: ghp_Zq8", "x"))).GetFailure()
	for _, old := range []string{"token: ghp_Zq7", "Zq7", token, "2@db", "token: " + redact.Mark} {
		f.refuses(f.commitCall("main", edit("config", old, "x")), rejected, wrong.GetMessage())
	}
	for _, change := range []args{edit("config", "token: ", "token: x"), edit("config", "postgres://", "postgres "), edit("config", "@db", " db")} {
		f.refuses(f.commitCall("main", change), rejected, "how a secret in the file is recognised")
	}
}

func TestUserNameCannotTestAGuessAtAPassword(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"config": withToken})
	for _, guess := range []string{"Zq7hunter2", "Zq7hunter3"} {
		f.refuses(f.commitCall("main", edit("config", "//app:", "//"+guess+":")), rejected, "how a secret in the file is recognised")
	}
	f.run(f.commitCall("main", edit("config", "url: postgres", "database: postgresql")))
}

func TestRedactionMarkIsNotWrittenOverASecret(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"config": withToken})
	shown := f.content("", "config")
	f.refuses(f.commitCall("main", put("config", shown+"more: 1\n")), rejected, "real secret")
	f.refuses(f.commitCall("main", remove("config"), put("renamed", shown)), rejected, "real secret")
	f.run(f.commitCall("main", put("README.md", "Secrets show as "+redact.Mark)))
}

func TestFileWithASecretCanStillBeChanged(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"config": withToken})
	preview, _ := f.run(f.commitCall("main", args{"path": "config", "edits": []args{{"old": "name: app", "new": "name: longer"}, {"old": "db/app", "new": "db2/app"}}}))
	want := strings.NewReplacer("name: app", "name: longer", "db/app", "db2/app").Replace(withToken)
	equal(t, f.Show("main", "config"), want)
	equal(t, strings.Contains(preview.String(), "Zq7"), false)

	f.Commit("rotated", "Rotate", files{"config": strings.ReplaceAll(want, "Zq7", "Zq8")})
	swap := f.preview(f.commitCall("rotated", args{"path": "config", "restore_from": f.Tip("main")}))
	holds(t, swap.GetDiff(), "# config: text that is shown as [REDACTED] changes")

	_, undo := f.run(f.commitCall("main", remove("config")))
	f.undo(undo)
	equal(t, f.Show("main", "config"), want)
}
