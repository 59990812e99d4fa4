package policy

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// Remote is a server that offers a built bundle.
type Remote struct {
	URL      string
	Interval time.Duration
	// Fetch returns only what it has verified.
	Fetch func(context.Context) (files *adminv1.PolicyFiles, built time.Time, err error)

	// taken is when the bundle that this replica last stored from it was built.
	taken time.Time
}

func (a *Active) poll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(a.remote.Interval):
			a.report(ctx, &a.sourceProblem, a.tryRemote(ctx))
		}
	}
}

func (a *Active) tryRemote(ctx context.Context) error {
	files, built, err := a.remote.Fetch(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", a.remote.URL, err)
	case files.GetRevision() == a.accepted && built.Equal(a.remote.taken):
		return nil
	case time.Until(built) > time.Hour: // or every later one would count as a step back
		return fmt.Errorf("%s: the bundle says that it was built at %s, which is in the future", a.remote.URL, built.Format(time.RFC3339))
	}
	if err = a.activate(ctx, files, a.remote.URL, timestamppb.New(built)); err == nil {
		a.remote.taken = built
	}
	return err
}
