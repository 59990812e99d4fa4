package kit_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/floor"
)

// open returns the service itself, with its floor down and no transport.
func open(t *testing.T, adapter kit.Adapter) (*kit.Service, error) {
	config, err := adapterconfig.Load(newFolder(t).path("adapter.yaml"))
	must(t, err)
	down, err := floor.Resolve("full", false)
	must(t, err)
	return kit.Open(adapter, config, down)
}

func TestFileOfAnotherSystemIsRefused(t *testing.T) {
	if _, err := open(t, kit.Adapter{System: "postgres"}); err == nil || !strings.Contains(err.Error(), "adapter.yaml:1: adapter: is git") {
		t.Errorf("got %v", err)
	}
}

func TestAdapterThatDisagreesWithTheTableDoesNotStart(t *testing.T) {
	commitAsRead := kit.Read(func(context.Context, kit.Call, *gitv1.Commit) (kit.Result, error) { return kit.Result{}, nil })
	for want, tools := range map[string][]kit.Tool{
		"must implement git_":                        nil,
		"must implement git_commit as a mutate tool": append([]kit.Tool{commitAsRead}, kit.Placeholders("git")...),
	} {
		closed := false
		_, err := open(t, kit.Adapter{System: "git", Open: func(kit.Component) (*kit.Connection, error) {
			return &kit.Connection{Tools: tools, Close: func() error { closed = true; return nil }}, nil
		}})
		if err == nil || !strings.Contains(err.Error(), want) || !closed {
			t.Errorf("got %v, want %s; closed %t", err, want, closed)
		}
	}
}

func TestCheckReportsWithoutSecrets(t *testing.T) {
	service, err := open(t, returning("signed in with "+readSecret, nil).adapter())
	must(t, err)
	if found, err := service.Check(t.Context(), "demo"); err != nil || found != "signed in with [REDACTED]" {
		t.Errorf("got %q, %v", found, err)
	}
	service, err = open(t, returning(nil, errors.New("bad token "+readSecret)).adapter())
	must(t, err)
	for name, want := range map[string]string{"demo": "bad token [REDACTED]", "other": `the adapter's file has no component "other"`} {
		if _, err := service.Check(t.Context(), name); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
