package kit_test

import (
	"errors"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/redact"
)

// output is a response in which a tool has put copies of one text.
type output struct {
	name   string
	fake   fake
	copies int
	call   func(running) proto.Message
}

func (o output) sent(r running) string { return protojson.Format(o.call(r)) }

func everyOutput(text string) []output {
	read := func(r running) proto.Message { return r.Read(r.readCall()) }
	preview := func(r running) proto.Message { return r.Preview(r.changeCall()) }
	apply := func(r running) proto.Message { return r.Apply(r.changeCall(), "") }
	observe := func(r running) proto.Message { return r.Observe(r.changeCall(), "", "") }
	state, failing := &gitv1.BranchState{Commit: text}, returning(nil, errors.New(text))
	return []output{
		{"Read's result", returning(map[string]string{text: text}, nil), 2, read},
		{"the preview", returning(kit.Preview{
			Summary: text, Diff: text, Before: state, After: state, Facts: state,
			Targets: []kit.Target{{Namespace: text, Name: text, ReadArgs: &gitv1.Log{Ref: text}}},
		}, nil), 8, preview},
		{"Apply's result", returning(text, nil), 1, apply},
		{"the observation", returning(kit.Observation{State: state, Converging: text}, nil), 2, observe},
		{"Read's error", failing, 1, read},
		{"Preview's error", failing, 1, preview},
		{"Apply's error", failing, 1, apply},
		{"Observe's error", failing, 1, observe},
	}
}

func TestNoSecretLeavesByAnyField(t *testing.T) {
	for _, output := range everyOutput(readSecret + " " + writeSecret + " ghp_" + strings.Repeat("a1", 18)) {
		got := output.sent(output.fake.start(t, adaptertest.FloorDown))
		if strings.Count(got, redact.Mark) != 3*output.copies {
			t.Errorf("%s: got %s", output.name, got)
		}
	}
}

func TestResultSaysWhetherItWasRedacted(t *testing.T) {
	for text, want := range map[string]bool{"ordinary": false, readSecret: true} {
		r := returning(text, nil).start(t, adaptertest.FloorUp)
		if got := r.Read(r.readCall()); got.GetRedacted() != want {
			t.Errorf("got %v", got)
		}
	}
}

func TestResultIsCappedAsItIsSent(t *testing.T) {
	const room = adapterconfig.DefaultResultBytes - len(`""`)
	for _, c := range []struct {
		name, text string
		fits       bool
	}{
		{"at the cap", strings.Repeat("a", room), true},
		{"a byte over", strings.Repeat("a", room+1), false},
		{"over once redacted", "pin" + strings.Repeat("a", room-3), false},
	} {
		r := returning(c.text, nil).start(t, adaptertest.FloorUp)
		r.write(t, "read", "pin")
		if got := r.Read(r.readCall()); (got.GetFailure() == nil) != c.fits {
			t.Errorf("%s: got %d bytes and the failure %v", c.name, len(got.GetResultJson()), got.GetFailure())
		}
	}
}

func TestLongDiffIsCutBetweenCharactersAndFlagged(t *testing.T) {
	start := strings.Repeat("a", kit.MaxDiffBytes-1)
	for end, want := range map[string]string{"b": start + "b", "é": start} {
		r := returning(kit.Preview{Diff: start + end}, nil).start(t, adaptertest.FloorDown)
		if got := r.Preview(r.changeCall()).GetPreview(); got.GetDiff() != want || got.GetDiffTruncated() != (want == start) {
			t.Errorf("ending in %s: got %d bytes, truncated %t", end, len(got.GetDiff()), got.GetDiffTruncated())
		}
	}
}

func TestLongErrorIsRedactedBeforeItIsCut(t *testing.T) {
	r := returning(nil, errors.New(strings.Repeat(readSecret, 1000))).start(t, adaptertest.FloorUp)
	if got := r.Read(r.readCall()).GetFailure().GetMessage(); got == "" || len(got) > 2<<10 || strings.ContainsAny(got, readSecret) {
		t.Errorf("got %s", got)
	}
}

func TestUndoIsOfferedOnlyWhole(t *testing.T) {
	for undo, want := range map[*gitv1.DeleteBranch]string{{Branch: "b"}: `git_delete_branch{"branch":"b"}`, {Branch: readSecret}: "", nil: ""} {
		r := returning(kit.Observation{Undo: undo}, nil).start(t, adaptertest.FloorUp)
		if got := r.Observe(r.changeCall(), "", "").GetUndo(); got.GetTool()+got.GetArgsJson() != want {
			t.Errorf("%v: got %v", undo, got)
		}
	}
}

func TestIntegersAbove2To53StayExactInResults(t *testing.T) {
	r := returning([]any{int64(9007199254740993), readSecret}, nil).start(t, adaptertest.FloorUp)
	if got := r.Read(r.readCall()).GetResultJson(); got != `[9007199254740993,"[REDACTED]"]` {
		t.Error(got)
	}
}
