package repository

import (
	"context"
	"errors"
	"testing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/kit"
)

// What a preview checked may have changed by the time that the lock is held.
func TestUpdateChecksAgainUnderTheLock(t *testing.T) {
	repo := gittest.Init(t)
	main, _ := objects.ParseID(repo.Commit("main", "First", gittest.Files{"a": "a"}))
	side, _ := objects.ParseID(repo.Commit("side", "Second", gittest.Files{"b": "b"}))
	local, before := NewLocal(repo.Path, nil), repo.Fingerprint()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, to := range []objects.ID{main, {}} {
		if err := local.Update(t.Context(), "", Update{Branch: "side", Old: main, New: to}); !errors.Is(err, ErrMoved) {
			t.Errorf("with a stale tip: %v", err)
		}
		if _, certain := errors.AsType[*kit.Failure](local.Update(t.Context(), "", Update{Branch: "main", Old: main, New: to})); !certain {
			t.Error("a checked-out branch wasn't refused")
		}
		if _, certain := errors.AsType[*kit.Failure](local.Update(ended, "", Update{Branch: "side", Old: side, New: to})); !certain {
			t.Error("an update past its deadline wasn't refused")
		}
	}
	if repo.Fingerprint() != before {
		t.Error("a refused update changed the repository")
	}
	if err := local.Update(t.Context(), "", Update{Branch: "side", Old: side, New: main}); err != nil || repo.Tip("side") != main.String() {
		t.Errorf("a sound update failed: %v", err)
	}
}

func TestValidNameAgreesWithGit(t *testing.T) {
	repo := gittest.Init(t, "--bare")
	for _, name := range []string{"a", "a/b", "-a", "é", "a.b", "a@b", "a/@", "a./b", "", "/a", "a/", "a//b", ".a", "a/.b", "a.", "a..b", "a.lock/b", "a@{b", "a b", "a\x7f", `a\b`, "a*", "a[", "a?"} {
		if want := repo.Command("check-ref-format", branchPrefix+name).Run() == nil; ValidName(name) != want {
			t.Errorf("ValidName(%q) should be %t", name, want)
		}
	}
}
