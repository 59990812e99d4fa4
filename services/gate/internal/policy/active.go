package policy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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

// watchInterval is how often the folder is looked at. A change must stand still
// for one interval, so that a save or a checkout isn't caught half way.
const watchInterval = 200 * time.Millisecond

const actor = "system:policy"

// Store is where the active bundle is kept.
type Store interface {
	Control() *control.State
	Govern(context.Context, func(*control.State) (control.Edit, error)) error
	PolicyFiles(ctx context.Context, revision string) (*adminv1.PolicyFiles, error)
	Append(*audit.Record) store.Pending
}

// Active is the bundle in force. A good change to the folder is stored, and
// every replica follows what is stored, so a bad one changes nothing.
type Active struct {
	folder Folder
	store  Store
	log    *slog.Logger

	bundle  atomic.Pointer[Bundle]
	problem atomic.Pointer[string]
	tried   string // the folder's stamp when it was last dealt with

	swapping sync.Mutex
	broken   string // a stored revision that this binary can't compile
}

// Start tries the folder, and falls back on the stored bundle. With neither it fails.
func Start(ctx context.Context, folder Folder, s Store, log *slog.Logger) (*Active, error) {
	a := &Active{folder: folder, store: s, log: log}
	a.problem.Store(new(""))
	if err := a.tryFolder(ctx, folder.stamp()); err != nil && s.Control().Policy == nil {
		return nil, fmt.Errorf("there is no usable policy:\n%w", err)
	} else if err != nil {
		a.report(ctx, err)
	}
	return a, a.Sync(ctx)
}

// Bundle returns the bundle that this replica judges by.
func (a *Active) Bundle() *Bundle { return a.bundle.Load() }

// Problem says why the folder isn't what is in force, or returns "".
func (a *Active) Problem() string { return *a.problem.Load() }

// Sync switches to the stored bundle, if another replica has changed that.
func (a *Active) Sync(ctx context.Context) error {
	a.swapping.Lock()
	defer a.swapping.Unlock()
	revision := a.store.Control().Policy.GetRevision()
	if current := a.Bundle(); current != nil && current.Revision == revision {
		return nil
	}
	if revision == a.broken {
		return fmt.Errorf("the stored policy %s doesn't compile in this release", revision)
	}
	files, err := a.store.PolicyFiles(ctx, revision)
	if err != nil {
		return fmt.Errorf("read the stored policy %s: %w", revision, err)
	}
	bundle, err := Compile(context.WithoutCancel(ctx), files, "")
	if err != nil {
		a.broken = revision
		return fmt.Errorf("the stored policy %s doesn't compile in this release:\n%w", revision, err)
	}
	a.bundle.Store(bundle)
	return nil
}

// Watch follows the folder and the store until ctx ends.
func (a *Active) Watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for previous := a.tried; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		stamp := a.folder.stamp()
		if stamp == previous && stamp != a.tried {
			a.report(ctx, a.tryFolder(ctx, stamp))
		}
		previous = stamp
		if err := a.Sync(ctx); err != nil {
			a.report(ctx, err)
		}
	}
}

func (a *Active) tryFolder(ctx context.Context, stamp string) error {
	files, bundle, err := a.folder.Load(ctx)
	if err == nil && a.Bundle() != nil && stamp != a.folder.stamp() {
		return nil // it changed again while it was read; the next look will settle it
	}
	if err == nil {
		err = a.activate(ctx, files, bundle)
	}
	if !errors.Is(err, store.ErrUnavailable) { // that is worth another try
		a.tried = stamp
	}
	return err
}

func (a *Active) activate(ctx context.Context, files *adminv1.PolicyFiles, bundle *Bundle) error {
	a.swapping.Lock()
	defer a.swapping.Unlock()
	err := a.store.Govern(ctx, func(state *control.State) (control.Edit, error) {
		if state.Policy.GetRevision() == bundle.Revision {
			return control.Edit{}, nil
		}
		record := audit.Event("policy.activate", actor, audit.Fields{"previous": state.Policy.GetRevision(), "source": a.folder.Path})
		record.PolicyRevision = bundle.Revision
		return control.Edit{Record: record, Put: []proto.Message{files, &adminv1.ActivePolicy{Revision: bundle.Revision, Since: timestamppb.Now()}}}, nil
	})
	if err == nil {
		a.bundle.Store(bundle)
		a.log.InfoContext(ctx, "policy in force", "revision", bundle.Revision)
	}
	return err
}

// report is loud about each new problem, once.
func (a *Active) report(ctx context.Context, err error) {
	if err == nil {
		a.problem.Store(new(""))
	} else if *a.problem.Swap(new(err.Error())) != err.Error() {
		a.log.ErrorContext(ctx, "the new policy was refused; the last good one stays in force", "error", err)
		record := audit.New("policy.reject", actor, audit.Fields{"error": err.Error()})
		record.Outcome = "REFUSED"
		a.store.Append(record)
	}
}
