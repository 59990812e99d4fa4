package show_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/show"
)

// tricks would move the cursor, clear, retitle or reorder the screen, hide text, or fake a line.
func tricks() []string {
	return []string{
		"\x1b[2J", "\x1b[1A", "\x1b[8m", "\x1b]8;;http://example.com\a", "\u009b2K", "\r", "\b", "\f", "\v", "\x7f", "\u0085", "\u2028",
		"\u202e", "\u2066", "\u200b", "\ufeff", "\U000e0041", "\u3164", "\nFAKED", "\r\nFAKED", strings.Repeat(" ", 37) + "FAKED", "漢字", "\t", "a",
	}
}

func actionSaying(text string) *gatev1.Action {
	return &gatev1.Action{
		Id: "a1", Outcome: gatev1.Outcome_OUTCOME_NEEDS_APPROVAL, Message: text, Reason: text, Intent: &gatev1.Intent{Goal: text + "."},
		History: []*gatev1.Transition{{}}, Findings: []*gatev1.Finding{{Id: text, Message: text}}, Receipt: &gatev1.Receipt{Mismatch: text},
		Preview: &adapterv1.Preview{Summary: text, Diff: text, Targets: []*adapterv1.Target{{Namespace: text, Name: text}}},
	}
}

func wantOnlyText(t *testing.T, screen string) {
	t.Helper()
	for line := range strings.Lines(screen) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(strings.TrimSpace(line), "FAKED") || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) || r == '\u3164' }) {
			t.Fatalf("the line %q acts on the terminal or passes for ours, in:\n%s", line, screen)
		}
	}
}

func TestNoTextCanActOnTheTerminalOrStartALine(t *testing.T) {
	t.Parallel()
	random, ownColours := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile("\x1b\\[(1;)?([012]|3[1236])m")
	for range 500 {
		var text string
		for range 1 + random.IntN(12) {
			text += tricks()[random.IntN(len(tricks()))]
		}
		var out strings.Builder
		p, action := show.Printer{Out: &out, Columns: 30 + random.IntN(60), Colour: true}, actionSaying(text)
		p.Action(action)
		p.Actions("actions", []*gatev1.Action{action})
		p.Question(action)
		screen := ownColours.ReplaceAllString(out.String(), "")
		wantOnlyText(t, screen)
		for line := range strings.Lines(screen) {
			if utf8.RuneCountInString(line) > p.Columns+1 {
				t.Fatalf("the terminal would wrap %q at %d columns", line, p.Columns)
			}
		}

		out.Reset()
		decoded := &gatev1.Action{}
		if err := p.JSON(action, true); err != nil || protojson.Unmarshal([]byte(out.String()), decoded) != nil || !proto.Equal(decoded, action) {
			t.Fatalf("the JSON differs from the action (%v): %s", err, &out)
		}
		wantOnlyText(t, out.String())
	}
}

func TestOrdinaryTextInAnyScriptIsLeftAlone(t *testing.T) {
	t.Parallel()
	if text := `naïve Größe 漢字 مرحبا "quoted" C:\dir 🙂`; show.Line(text) != text {
		t.Errorf("got %s", show.Line(text))
	}
}

func TestApproverSeesAnAgentsEscapesAsText(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	request := Commit("fix", "invoice\u202efdp.sh", "rm -rf /\r\x1b[2Kecho hello\n")
	request.Reason = strings.Join(tricks(), "")
	_, screen := w.As(Approver).CLI("", "approvals", "approve", w.As(Agent).Send(request).Is("NEEDS_APPROVAL").GetActionId())
	wantOnlyText(t, screen+w.As(Approver).Do("approvals", "list"))
	w.Contains(screen, `+rm -rf /\r\x1b[2Kecho hello`, `invoice\u202efdp.sh`)
}

func TestDiffTooLongToShowSaysSoAtThePrompt(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	w.Push("main", "big.txt", strings.Repeat("a line of a large file\n", 400_000))
	waiting := w.As(Agent).Send(Call("git_commit", `{"branch": "fix", "message": "Tidy", "files": [{"path": "big.txt", "delete": true}]}`)).Is("NEEDS_APPROVAL")
	_, screen := w.As(Approver).CLI("", "approvals", "approve", waiting.GetActionId())
	w.Contains(screen[strings.LastIndex(screen, "In short"):], "too long to show whole", "Approve?")
}
