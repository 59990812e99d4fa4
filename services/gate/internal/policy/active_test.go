package policy

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

var quiet = slog.New(slog.DiscardHandler)

// faultyStore is a real store in which a test can cause faults.
type faultyStore struct {
	*store.Store
	down, altered bool
	reads         int
}

func (s *faultyStore) Govern(ctx context.Context, decide func(*control.State) (control.Edit, error)) error {
	if s.down {
		return store.ErrUnavailable
	}
	return s.Store.Govern(ctx, decide)
}

func (s *faultyStore) PolicyFiles(ctx context.Context, revision string) (*adminv1.PolicyFiles, error) {
	stored, err := s.Store.PolicyFiles(ctx, revision)
	if s.reads++; s.altered {
		delete(stored.GetFiles(), "a.rego")
	}
	return stored, err
}

// openStore keeps the database in the folder, which ignores it.
func openStore(t *testing.T, folder Folder) *faultyStore {
	t.Helper()
	s, err := store.Open(t.Context(), store.Options{Path: filepath.Join(folder.Path, ".db"), BufferBytes: 1 << 20, Log: quiet})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &faultyStore{Store: s}
}

func start(t *testing.T, folder Folder, s Store) *Active {
	t.Helper()
	a, err := Start(t.Context(), folder, nil, s, quiet)
	must(t, err)
	return a
}

func started(t *testing.T) (Folder, *faultyStore, *Active) {
	t.Helper()
	folder := newFolder(t, files{dataFile: soundData, "a.rego": denyAll})
	s := openStore(t, folder)
	return folder, s, start(t, folder, s)
}

// settle is a round of Watch on a folder that has stood still until a reread is due.
func settle(t *testing.T, a *Active) {
	a.reread = time.Time{}
	a.look(t.Context(), a.folder.stamp())
}

func wantDenials(t *testing.T, a *Active, ids ...string) {
	t.Helper()
	wantIDs(t, judge(t, a.Bundle(), commitTo(t, "main")).Denials, ids...)
}

func TestNoBundleAtAllDoesNotStart(t *testing.T) {
	folder := newFolder(t, files{dataFile: "zone: {}"})
	_, err := Start(t.Context(), folder, nil, openStore(t, folder), quiet)
	wantError(t, err, "data.yaml:1")
}

func TestBadBundleLeavesTheLastGoodOne(t *testing.T) {
	folder, _, a := started(t)
	write(t, folder, files{"a.rego": "broken"})
	settle(t, a)
	restarted := start(t, folder, openStore(t, folder))
	for _, a := range []*Active{a, restarted} {
		wantDenials(t, a, "mine")
		if a.Problem() == "" {
			t.Error("the problem isn't shown")
		}
	}
	write(t, folder, files{"a.rego": forAll})
	settle(t, a)
	if wantDenials(t, a); a.Problem() != "" {
		t.Errorf("the mended folder still has the problem %s", a.Problem())
	}
}

func TestRejectionIsReportedOnce(t *testing.T) {
	folder, s, a := started(t)
	write(t, folder, files{"a.rego": "broken"})
	settle(t, a)
	settle(t, a)
	s.Append(audit.New("test.flush", actor, nil)).Wait(t.Context())
	page, err := s.ListAudit(t.Context(), &adminv1.ListAuditRequest{})
	must(t, err)
	var kinds []string
	for _, record := range page.GetRecords() {
		kinds = append(kinds, record.GetKind())
	}
	if !slices.Equal(kinds, []string{"policy.activate", "policy.reject", "test.flush"}) {
		t.Errorf("the log has %v", kinds)
	}
}

func TestBundleThatCouldNotBeStoredIsTriedAgain(t *testing.T) {
	folder, s, a := started(t)
	write(t, folder, files{"a.rego": forAll})
	s.down = true
	settle(t, a)
	wantDenials(t, a, "mine")
	s.down = false
	a.look(t.Context(), folder.stamp())
	wantDenials(t, a)
}

func TestRenamedRuleDoesNotLiveOn(t *testing.T) {
	folder, _, a := started(t)
	must(t, os.Remove(filepath.Join(folder.Path, "a.rego")))
	write(t, folder, files{"b.rego": "package interlock.rules.other\n" + `deny contains {"id": "other", "message": "no"}`})
	previous := a.look(t.Context(), a.tried)
	wantDenials(t, a, "mine") // a change must stand still for one round
	a.look(t.Context(), previous)
	wantDenials(t, a, "other")
}

func TestReplicaFollowsTheStoreAndNotItsOldFolder(t *testing.T) {
	folder, s, first := started(t)
	second := start(t, newFolder(t, files{dataFile: soundData}), openStore(t, folder))
	must(t, s.Refresh(t.Context()))
	settle(t, first)
	if wantDenials(t, first); first.Bundle().Revision != second.Bundle().Revision {
		t.Error("the replicas name different revisions")
	}
}

func TestAlteredStoredBundleDoesNotRun(t *testing.T) {
	_, s, _ := started(t)
	s.altered = true
	a, err := Start(t.Context(), newFolder(t, nil), nil, s, quiet)
	wantError(t, err, "was altered")
	if wantError(t, a.Sync(t.Context()), "was altered"); s.reads != 1 {
		t.Errorf("it was read %d times; each call would compile it again", s.reads)
	}
	s.altered, a.broken.retry = false, time.Time{}
	must(t, a.Sync(t.Context()))
	wantDenials(t, a, "mine")
}

func TestChangeThatKeepsSizeAndTimeIsFound(t *testing.T) {
	folder, _, a := started(t)
	path := filepath.Join(folder.Path, "a.rego")
	info, err := os.Stat(path)
	must(t, err)
	write(t, folder, files{"a.rego": forCommits + denyIf + "1==2\n"})
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	settle(t, a)
	wantDenials(t, a)
}

func TestFolderCaughtHalfWayIsNotActivated(t *testing.T) {
	folder, _, a := started(t)
	stamp := folder.stamp()
	must(t, os.Remove(filepath.Join(folder.Path, "a.rego")))
	if err := a.tryFolder(t.Context(), stamp); !errors.Is(err, errMoved) {
		t.Errorf("got %v, want %v", err, errMoved)
	}
	wantDenials(t, a, "mine")
}
