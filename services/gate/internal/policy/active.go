package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	// watchInterval is how often the folder is looked at. A change must stand still
	// for one interval, so that a save or a checkout isn't caught half way.
	watchInterval = 200 * time.Millisecond
	// rereadInterval is how often the files are read although they look the same: a
	// copy can keep size and time, and what failed once may have failed by chance.
	rereadInterval = 3 * time.Second
	// retryRest spaces the tries of a failed bundle, as a multiple of what the last one took.
	retryRest = 20
)

const actor = "system:policy"

// Store is where the active bundle is kept.
type Store interface {
	Control() *control.State
	Govern(context.Context, func(*control.State) (control.Edit, error)) error
	PolicyFiles(ctx context.Context, revision string) (*adminv1.PolicyFiles, error)
	Append(*audit.Record) store.Pending
}

// Active is the bundle in force. A good change to its source is stored, and
// every replica follows what is stored, so a bad one changes nothing.
type Active struct {
	folder Folder
	// remote, if set, is polled in place of the folder.
	remote *Remote
	store  Store
	log    *slog.Logger

	bundle                       atomic.Pointer[Bundle]
	sourceProblem, storedProblem atomic.Pointer[string]

	// Start, and then Watch, own these.
	tried    string    // the folder's stamp when it was last read
	reread   time.Time // when to read it again regardless
	accepted string    // the revision that this replica last stored from it

	swapping sync.Mutex
	broken   failure
}

// failure is a stored revision that didn't compile, kept so that not every call tries it.
type failure struct {
	revision string
	err      error
	retry    time.Time
}

var errMoved = errors.New("the policy folder changed while it was read")

func nextTry(began time.Time) time.Time {
	return time.Now().Add(max(rereadInterval, retryRest*time.Since(began)))
}

// Start tries the remote or, with none, the folder, and falls back on the stored bundle. With neither it fails.
func Start(ctx context.Context, folder Folder, remote *Remote, s Store, log *slog.Logger) (*Active, error) {
	a := &Active{folder: folder, remote: remote, store: s, log: log}
	a.sourceProblem.Store(new(""))
	a.storedProblem.Store(new(""))
	err := errMoved
	if remote != nil {
		err = a.tryRemote(ctx)
	}
	for tries := 0; tries < 3 && errors.Is(err, errMoved); tries++ {
		err = a.tryFolder(ctx, folder.stamp())
	}
	if err != nil && s.Control().Policy == nil {
		return nil, fmt.Errorf("there is no usable policy:\n%w", err)
	}
	a.report(ctx, &a.sourceProblem, err)
	return a, a.Sync(ctx)
}

// Bundle returns the bundle that this replica judges by.
func (a *Active) Bundle() *Bundle { return a.bundle.Load() }

// Problem says why the folder or the stored bundle isn't what is in force, or returns "".
func (a *Active) Problem() string {
	return strings.TrimSpace(*a.sourceProblem.Load() + "\n" + *a.storedProblem.Load())
}

// Sync switches to the stored bundle, if another replica has changed that.
func (a *Active) Sync(ctx context.Context) error {
	a.swapping.Lock()
	defer a.swapping.Unlock()
	revision := a.store.Control().Policy.GetRevision()
	if current := a.Bundle(); current != nil && current.Revision == revision {
		return nil
	}
	began := time.Now()
	if revision == a.broken.revision && began.Before(a.broken.retry) {
		return a.broken.err
	}
	files, err := a.store.PolicyFiles(ctx, revision)
	if err != nil {
		return fmt.Errorf("read the stored policy %s: %w", revision, err)
	}
	bundle, err := compileStored(context.WithoutCancel(ctx), revision, files)
	if err != nil {
		a.broken = failure{revision, err, nextTry(began)}
		return err
	}
	a.bundle.Store(bundle)
	return nil
}

func compileStored(ctx context.Context, revision string, stored *adminv1.PolicyFiles) (*Bundle, error) {
	// The audit log names a revision, so nothing else may run under that name.
	files := NewFiles(stored.GetFiles())
	if files.GetRevision() != revision {
		return nil, fmt.Errorf("the stored policy %s was altered: its files don't match its revision", revision)
	}
	bundle, err := Compile(ctx, files, "")
	if err != nil {
		return nil, fmt.Errorf("the stored policy %s doesn't compile in this release:\n%w", revision, err)
	}
	return bundle, nil
}

// Watch follows the folder and the store until ctx ends.
func (a *Active) Watch(ctx context.Context) {
	if a.remote != nil {
		var polling sync.WaitGroup
		defer polling.Wait()
		polling.Go(func() { a.poll(ctx) })
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for previous := a.tried; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			previous = a.look(ctx, previous)
		}
	}
}

// look is one round of Watch. It takes and returns the folder's stamp.
func (a *Active) look(ctx context.Context, previous string) string {
	defer func() { a.report(ctx, &a.storedProblem, a.Sync(ctx)) }()
	if a.remote != nil {
		return ""
	}
	stamp := a.folder.stamp()
	if stamp == previous && (stamp != a.tried || time.Now().After(a.reread)) {
		if err := a.tryFolder(ctx, stamp); !errors.Is(err, errMoved) {
			a.report(ctx, &a.sourceProblem, err)
		}
	}
	return stamp
}

func (a *Active) tryFolder(ctx context.Context, stamp string) error {
	began := time.Now()
	files, err := a.folder.read()
	switch {
	case stamp != a.folder.stamp():
		return errMoved
	case err != nil:
	case files.GetRevision() == a.accepted && stamp == a.tried:
		// Storing it again would undo what another replica has stored since.
	default:
		a.accepted = ""
		err = a.activate(ctx, files, a.folder.Path, nil)
	}
	if errors.Is(err, store.ErrUnavailable) {
		a.reread = time.Time{} // worth another try at once
		return err
	}
	a.tried, a.reread = stamp, nextTry(began)
	return err
}

// activate takes the time at which a polled bundle was built, and nil for a folder.
func (a *Active) activate(ctx context.Context, files *adminv1.PolicyFiles, source string, built *timestamppb.Timestamp) error {
	root := source
	if built != nil {
		root = ""
	}
	bundle, err := Compile(ctx, files, root)
	if err != nil {
		return err
	}
	a.swapping.Lock()
	defer a.swapping.Unlock()
	err = a.store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		newest := state.Policy.GetBuilt().AsTime()
		switch {
		case built != nil && built.AsTime().Before(newest):
			return control.Edit{}, fmt.Errorf("%s offers revision %s, built at %s, but one built at %s has been in force; to go back, build the older policy anew",
				source, bundle.Revision, built.AsTime().Format(time.RFC3339), newest.Format(time.RFC3339))
		case state.Policy.GetRevision() == bundle.Revision && !built.AsTime().After(newest):
			return control.Edit{}, nil
		}
		record := audit.Event("policy.activate", actor, audit.Fields{"previous": state.Policy.GetRevision(), "source": source})
		record.PolicyRevision = bundle.Revision
		return control.Edit{Record: record, Put: []proto.Message{files, &adminv1.ActivePolicy{Revision: bundle.Revision, Since: timestamppb.Now(), Built: cmp.Or(built, state.Policy.GetBuilt())}}}, nil
	})
	if err == nil {
		a.accepted = bundle.Revision
		a.bundle.Store(bundle)
		a.log.InfoContext(ctx, "policy in force", "revision", bundle.Revision)
	}
	return err
}

// report is loud about each new problem, once.
func (a *Active) report(ctx context.Context, problem *atomic.Pointer[string], err error) {
	if err == nil {
		problem.Store(new(""))
	} else if ctx.Err() == nil && *problem.Swap(new(err.Error())) != err.Error() {
		a.log.ErrorContext(ctx, "the new policy was refused; the last good one stays in force", "error", err)
		record := audit.New("policy.reject", actor, audit.Fields{"error": err.Error()})
		record.Outcome = "REFUSED"
		a.store.Append(record)
	}
}
