package kit_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/kit"
	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

const (
	readSecret  = "reader-secret"
	writeSecret = "writer-secret"
	adapterFile = `adapter: git
components:
  - name: demo
    endpoint: nowhere
    credentials: {read: {file: read}, write: {file: write}}
`
)

// fake is an adapter in which each step of git_log and git_delete_branch
// answers with what the test's function returns.
type fake func(context.Context, kit.Call) (any, error)

func returning(value any, err error) fake {
	return func(context.Context, kit.Call) (any, error) { return value, err }
}

func (f fake) adapter() kit.Adapter {
	read := kit.Read(func(ctx context.Context, call kit.Call, _ *gitv1.Log) (kit.Result, error) {
		value, err := f(ctx, call)
		return kit.Result{Value: value}, err
	})
	change := kit.Mutate(kit.Change[*gitv1.DeleteBranch]{
		Preview: func(ctx context.Context, call kit.Call, _ *gitv1.DeleteBranch) (*kit.Preview, error) {
			return answer[kit.Preview](f(ctx, call))
		},
		Apply: func(ctx context.Context, call kit.Call, _ *gitv1.DeleteBranch, _ string) (any, error) {
			return f(ctx, call)
		},
		Observe: func(ctx context.Context, call kit.Call, _ *gitv1.DeleteBranch, _ kit.Trail) (*kit.Observation, error) {
			return answer[kit.Observation](f(ctx, call))
		},
	})
	check := func(ctx context.Context, call kit.Call) (string, error) {
		found, err := answer[string](f(ctx, call))
		return *found, err
	}
	return kit.Adapter{System: "git", Open: func(kit.Component) (*kit.Connection, error) {
		return &kit.Connection{Tools: append([]kit.Tool{read, change}, kit.Placeholders("git")...), Check: check}, nil
	}}
}

func answer[T any](value any, err error) (*T, error) {
	typed, _ := value.(T)
	return &typed, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder holds an adapter's file and its two credentials.
type folder string

func newFolder(t *testing.T) folder {
	dir := folder(t.TempDir())
	dir.write(t, "adapter.yaml", adapterFile)
	dir.write(t, "read", readSecret)
	dir.write(t, "write", writeSecret)
	return dir
}

func (d folder) path(name string) string { return filepath.Join(string(d), name) }

func (d folder) write(t *testing.T, name, text string) {
	must(t, os.WriteFile(d.path(name), []byte(text), 0o600))
}

type running struct {
	*adaptertest.Served
	folder
}

func (f fake) start(t *testing.T, mode string) running {
	dir := newFolder(t)
	return running{adaptertest.Start(t, f.adapter(), dir.path("adapter.yaml"), mode), dir}
}

func (r running) readCall() *adapterv1.Call   { return r.Call("git_log", "{}") }
func (r running) changeCall() *adapterv1.Call { return r.Call("git_delete_branch", `{"branch":"b"}`) }

// unreachable is an adapter whose tools fail the test.
func unreachable(t *testing.T) fake {
	return func(context.Context, kit.Call) (any, error) {
		t.Error("the tool was run")
		return nil, nil
	}
}
