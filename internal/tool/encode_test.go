package tool_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/tool"
)

func randomCommit(random *rand.Rand) *gitv1.Commit {
	letters := []rune("ab \"\\/\n\t\x00\x7f<é\u2028😀")
	text := func(least int) string {
		var out strings.Builder
		for range least + random.IntN(6) {
			out.WriteRune(letters[random.IntN(len(letters))])
		}
		return out.String()
	}
	commit := &gitv1.Commit{Branch: text(1), Base: text(0), Message: text(1)}
	for range random.IntN(4) {
		commit.Files = append(commit.Files, []*gitv1.FileChange{
			{Path: text(1), Content: new(text(0))},
			{Path: text(1), Delete: true},
			{Path: text(1), Edits: []*gitv1.Edit{{Old: text(1), New: text(0)}, {Old: text(1)}}},
		}[random.IntN(3)])
	}
	return commit
}

func TestCanonicalTextDecodesToTheSameMessage(t *testing.T) {
	random, row := rand.New(rand.NewPCG(1, 1)), lookup(t, "git_commit")
	for range 500 {
		want := randomCommit(random)
		// protojson is an independent spelling: camelCase, indented.
		for _, text := range []string{tool.Canonical(want), protojson.Format(want)} {
			got, err := row.Decode(text, maxDepth)
			if err != nil || !proto.Equal(got, want) || tool.Canonical(got) != tool.Canonical(want) {
				t.Fatalf("%s decodes to %v, %v", text, got, err)
			}
		}
	}
}

// A parser that read arguments differently from others could be judged on one
// meaning and shown with another.
func TestDamagedTextIsRefusedOrReadAsProtojsonReadsIt(t *testing.T) {
	random, row := rand.New(rand.NewPCG(2, 2)), lookup(t, "git_commit")
	const damage = "{}[]\",:\\n0 \xff"
	for range 3000 {
		text := []byte(tool.Canonical(randomCommit(random)))
		text[random.IntN(len(text))] = damage[random.IntN(len(damage))]
		got, err := row.Decode(string(text), maxDepth)
		if want := new(gitv1.Commit); err == nil && (protojson.Unmarshal(text, want) != nil || !proto.Equal(got, want)) {
			t.Fatalf("%s decodes to %v, not %v", text, got, want)
		}
	}
}

func TestCompleteLeavesNoFieldOut(t *testing.T) {
	for want, message := range map[string]proto.Message{
		`{"branch_exists":false,"files":[{"path":"a","blob":"","mode":""}],"changed":[]}`: &gitv1.CommitState{Files: []*gitv1.FileState{{Path: "a"}}},
		`{"protected_branch":false,"unmerged_commits":0}`:                                 &gitv1.DeleteBranchFacts{},
	} {
		if got := tool.Complete(message); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextThatIsNotUTF8StillGivesValidJSON(t *testing.T) {
	if got := tool.Canonical(&gitv1.FileState{Path: "a\xffb"}); got != "{\"path\":\"a\ufffdb\"}" {
		t.Error(got)
	}
}
