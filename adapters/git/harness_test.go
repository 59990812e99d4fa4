package git

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/git/internal/gittest"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
)

const (
	rejected     = adapterv1.FailureKind_FAILURE_KIND_REJECTED
	unavailable  = adapterv1.FailureKind_FAILURE_KIND_UNAVAILABLE
	invalid      = adapterv1.FailureKind_FAILURE_KIND_INVALID_ARGUMENTS
	outOfScope   = adapterv1.FailureKind_FAILURE_KIND_OUT_OF_SCOPE
	stateChanged = adapterv1.FailureKind_FAILURE_KIND_STATE_CHANGED

	statusApplied    = adapterv1.ApplyStatus_APPLY_STATUS_APPLIED
	statusNotApplied = adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED

	pageBytes = 16 << 10
)

type (
	files = gittest.Files
	args  = map[string]any
)

// fixture is the adapter, served as the gate sees it, on a real repository.
type fixture struct {
	gittest.Repo
	*adaptertest.Served
	scope, readScope []string
}

func seeded(t testing.TB) gittest.Repo {
	repo := gittest.Init(t, "--bare")
	repo.Commit("main", "First", files{"README.md": "hello\n", "docs/a.md": "one\ntwo\n", "100755 run.sh": "true\n"})
	return repo
}

func newFixture(t *testing.T, settings ...string) fixture {
	t.Parallel()
	repo := seeded(t)
	return serve(repo, repo.Path, settings...)
}

func adapterFile(t testing.TB, resultBytes int, endpoint string, settings ...string) string {
	file := filepath.Join(t.TempDir(), "git.yaml")
	text := fmt.Sprintf("adapter: git\nlimits: {result_bytes: %d}\ncomponents:\n  - name: repo\n    endpoint: %q\n    %s\n", resultBytes, endpoint, strings.Join(settings, "\n    "))
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func serve(repo gittest.Repo, endpoint string, settings ...string) fixture {
	served := adaptertest.Start(repo.T, Adapter(), adapterFile(repo.T, pageBytes, endpoint, settings...), adaptertest.FloorDown)
	return fixture{repo, served, []string{"*"}, []string{"*"}}
}

func (f fixture) scoped(patterns ...string) fixture {
	f.scope, f.readScope = patterns, patterns
	return f
}

func (f fixture) call(tool string, arguments args) *adapterv1.Call {
	text, err := json.Marshal(arguments)
	must(f.T, err)
	call := f.Call(tool, string(text))
	call.Scope, call.ReadScope = f.scope, f.readScope
	return call
}

func (f fixture) tryRead(tool string, arguments args) *adapterv1.ReadResponse {
	return f.Read(f.call(tool, arguments))
}

func read[R any](f fixture, tool string, arguments args) (result R) {
	f.T.Helper()
	response := f.tryRead(tool, arguments)
	succeeds(f.T, response.GetFailure())
	must(f.T, json.Unmarshal([]byte(response.GetResultJson()), &result))
	return result
}

func (f fixture) content(ref, path string) string {
	f.T.Helper()
	var text strings.Builder
	for _, page := range pages[fileResult](f, "git_read_file", args{"ref": ref, "path": path}) {
		text.WriteString(*page.Content)
	}
	return text.String()
}

func (f fixture) wholeDiff(arguments args) (text string) {
	f.T.Helper()
	for _, page := range pages[diffResult](f, "git_diff", arguments) {
		text += page.Diff
	}
	return text
}

// pages follows cursors to the end.
func pages[R any](f fixture, tool string, arguments args) (all []R) {
	f.T.Helper()
	for len(all) < 1000 {
		response := f.tryRead(tool, arguments)
		succeeds(f.T, response.GetFailure())
		var result R
		var more paging
		must(f.T, json.Unmarshal([]byte(response.GetResultJson()), &result))
		must(f.T, json.Unmarshal([]byte(response.GetResultJson()), &more))
		equal(f.T, response.GetTruncated(), more.Cursor != "")
		if all = append(all, result); more.Cursor == "" {
			return all
		}
		arguments["cursor"] = more.Cursor
	}
	f.T.Fatal("the pages never end")
	return nil
}

func put(path, content string) args { return args{"path": path, "content": content} }
func remove(path string) args       { return args{"path": path, "delete": true} }

func edit(path, old, replacement string) args {
	return args{"path": path, "edits": []args{{"old": old, "new": replacement}}}
}

func (f fixture) commitCall(branch string, changes ...args) *adapterv1.Call {
	return f.call("git_commit", args{"branch": branch, "message": "Change", "files": append([]args{}, changes...)})
}

func (f fixture) deleteCall(branch string) *adapterv1.Call {
	return f.call("git_delete_branch", args{"branch": branch})
}

func (f fixture) preview(call *adapterv1.Call) *adapterv1.Preview {
	f.T.Helper()
	response := f.Preview(call)
	succeeds(f.T, response.GetFailure())
	return response.GetPreview()
}

// run takes a change through to a verified receipt, as the gate would.
func (f fixture) run(call *adapterv1.Call) (*adapterv1.Preview, *adapterv1.Undo) {
	f.T.Helper()
	preview := f.preview(call)
	return preview, f.finish(call, preview)
}

func (f fixture) finish(call *adapterv1.Call, preview *adapterv1.Preview) *adapterv1.Undo {
	f.T.Helper()
	response := f.Apply(call, preview.GetStateDigest())
	succeeds(f.T, response.GetFailure())
	observed := f.Observe(call, preview.GetBeforeJson(), response.GetResultJson())
	equal(f.T, observed.GetStateJson(), preview.GetAfterJson())
	equal(f.T, observed.GetUndo() != nil, preview.GetUndoable())
	return observed.GetUndo()
}

func (f fixture) undo(undo *adapterv1.Undo) {
	f.T.Helper()
	preview, _ := f.run(f.Call(undo.GetTool(), undo.GetArgsJson()))
	equal(f.T, preview.GetStateDigest(), undo.GetStateDigest())
}

func (f fixture) refuses(call *adapterv1.Call, kind adapterv1.FailureKind, text string) {
	f.T.Helper()
	fails(f.T, f.Preview(call).GetFailure(), kind, text)
}

func (f fixture) doesNotApply(call *adapterv1.Call, preview *adapterv1.Preview, kind adapterv1.FailureKind, text string) {
	f.T.Helper()
	before := f.Git("for-each-ref")
	response := f.Apply(call, preview.GetStateDigest())
	fails(f.T, response.GetFailure(), kind, text)
	equal(f.T, response.GetStatus(), statusNotApplied)
	equal(f.T, f.Git("for-each-ref"), before)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeeds(t testing.TB, failure *adapterv1.Failure) {
	t.Helper()
	if failure != nil {
		t.Fatalf("failed: %v", failure)
	}
}

func fails(t testing.TB, failure *adapterv1.Failure, kind adapterv1.FailureKind, text string) {
	t.Helper()
	if failure.GetKind() != kind || !strings.Contains(failure.GetMessage(), text) {
		t.Errorf("got the failure %v, want %v with %q", failure, kind, text)
	}
}

func equal[V comparable](t testing.TB, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.1500s\nwant %.1500s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %.1500s", part, text)
		}
	}
}

func numberedLines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}
