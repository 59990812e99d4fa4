package git

import (
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
)

const (
	keyStart = "-----BEGIN PRIVATE KEY-----\n"
	// keyRest is no secret by itself. After keyStart, it would all be redacted.
	keyRest = "Run: something unseen\n" + tokenBody + "\n"
)

func TestChangeCannotAssembleASecret(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"start": keyStart + "(the rest)\n", "halves": "ghp_|" + tokenBody + "\n", "config": withToken})
	for _, change := range []args{
		edit("start", "(the rest)\n", keyRest),
		edit("halves", "|", ""),
		{"path": "README.md", "edits": []args{{"old": "hello\n", "new": keyStart + "()"}, {"old": "()", "new": keyRest}}},
		put("new", keyStart+keyRest),
		// A right guess at the file's own secret gets the same answer as a wrong one.
		edit("config", "name: app", "x://u:Zq7hunter2@h"), edit("config", "name: app", "x://u:Zq7hunter3@h"),
		put("config", withToken),
	} {
		f.refuses(f.commitCall("main", change), rejected, "looks like a secret")
	}
	approved := f.preview(f.commitCall("main", edit("start", "the rest", "your key")))
	f.doesNotApply(f.commitCall("main", edit("start", "(the rest)\n", keyRest)), approved, rejected, "looks like a secret")
}

func TestDiffCannotAssembleASecret(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"start": keyStart})
	f.refuses(f.commitCall("main", put("start", keyRest)), rejected, "together look like a secret")
	f.run(f.commitCall("main", remove("start")))
	preview, _ := f.run(f.commitCall("main", put("start", keyRest)))
	holds(t, preview.GetDiff(), "+Run: something unseen")
}

func TestTextAroundAKeyIsChangedInPlainSight(t *testing.T) {
	f := newFixture(t)
	key := keyStart + tokenBody + "\n-----END PRIVATE KEY-----\n"
	f.Commit("main", "Add", files{"key": "above\n" + key + "below\n"})
	preview, _ := f.run(f.commitCall("main", edit("key", "below", "under"), put("help", "A key starts with "+keyStart)))
	holds(t, preview.GetDiff(), "+under\n", "+A key starts with "+keyStart)
	equal(t, f.Show("main", "key"), "above\n"+key+"under\n")
}

func TestNewTextCannotPassAsBinary(t *testing.T) {
	f := newFixture(t)
	for _, change := range []args{put("run.sh", "unseen\n#\x00"), put("new", "\x00"), edit("run.sh", "true", "unseen\n#\x00")} {
		f.refuses(f.commitCall("main", change), invalid, "NUL")
	}
}

func TestNewTextCannotFallPastTheEndOfTheDiff(t *testing.T) {
	f := newFixture(t)
	f.Commit("main", "Add", files{"large": strings.Repeat(".", kit.MaxDiffBytes) + "\n"})
	f.refuses(f.commitCall("main", remove("large"), put("run.sh", "unseen\n")), rejected, `"run.sh"`)
	preview := f.preview(f.commitCall("main", put("README.md", "seen\n"), remove("large")))
	equal(t, preview.GetDiffTruncated(), true)
	holds(t, preview.GetDiff(), "+seen\n")
}
