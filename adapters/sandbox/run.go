package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
)

// reportTime is kept from the gate's deadline, so that the result of a run
// that is out of time still arrives.
const reportTime = 3 * time.Second

func (c *component) apply(ctx context.Context, call kit.Call, args *sandboxv1.Run, digest string) (any, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, kit.Unavailablef("another command was still running in this project")
	}
	p, err := c.plan(ctx, call, args)
	if err != nil {
		return nil, err
	}
	if p.digest() != digest {
		return nil, kit.StateChangedf("the project's files, the image or the sandbox's settings have changed since the preview")
	}
	ready, err := c.runner.Prepare(ctx, p.spec)
	if err != nil {
		return nil, kit.NothingChanged(err)
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline.Add(-reportTime), box.Time)
		defer cancel()
	}
	if err = ctx.Err(); err == nil {
		err = c.records.begin(call.ActionID, record{EndedBy: box.Lost, Project: p.grants.Mounts[0].Path, Before: p.trees[0]})
	}
	if err != nil {
		return nil, kit.Unavailablef("the command was not started: %v", errors.Join(err, ready.Close()))
	}
	outcome, err := ready.Run(ctx)
	err = errors.Join(err, ready.Close())
	changes, scanErr := p.settle(context.WithoutCancel(ctx), !c.onHost && !args.GetReadOnly())
	if err := errors.Join(err, scanErr); err != nil {
		return nil, err
	}
	if err := c.records.write(call.ActionID, record{EndedBy: outcome.EndedBy, ExitCode: outcome.ExitCode, Changes: changes}); err != nil {
		return nil, err
	}
	return fit(call, outcome, changes), nil
}

// settle disarms what the command left in each writable folder, and returns its changes to the project.
func (p plan) settle(ctx context.Context, disarm bool) (changes workspace.Changes, err error) {
	for i, m := range p.grants.Mounts {
		if !m.Writable {
			continue
		}
		after, scanErr := workspace.Scan(ctx, m.Path)
		if disarm {
			renamed, renameErr := after.Disarm(m.Path, p.trees[i], "-untrusted-"+strings.ToLower(rand.Text()[:6]))
			if err = errors.Join(err, renameErr); renamed {
				after, scanErr = workspace.Scan(ctx, m.Path)
			}
		}
		if err = errors.Join(err, scanErr); i == 0 {
			changes = after.Since(p.trees[0])
		}
	}
	return changes, err
}

// maxLeftBehind bounds the paths in an observed state.
const maxLeftBehind = 200

func (c *component) observe(ctx context.Context, call kit.Call, _ *sandboxv1.Run, _ kit.Trail) (*kit.Observation, error) {
	r, err := c.records.read(call.ActionID)
	if errors.Is(err, fs.ErrNotExist) {
		return &kit.Observation{State: &sandboxv1.RunState{}}, nil
	} else if err != nil {
		return nil, err
	}
	state := &sandboxv1.RunState{EndedBy: string(r.EndedBy), ExitCode: uint32(r.ExitCode)} //nolint:gosec // 0 to 255
	if r.EndedBy == box.Exit {
		return &kit.Observation{State: state}, nil
	}
	if r.Project != "" { // the adapter never saw the end
		now, err := workspace.Scan(ctx, r.Project)
		if err != nil {
			state.LeftBehind = []string{err.Error()}
		}
		r.Changes = now.Since(r.Before)
	}
	all := slices.Concat(labelled("added", r.Changes.Added), labelled("changed", r.Changes.Changed), labelled("removed", r.Changes.Removed))
	if more := len(all) - maxLeftBehind; more > 0 {
		all = append(all[:maxLeftBehind], fmt.Sprintf("and %d more", more))
	}
	state.LeftBehind = append(state.LeftBehind, all...)
	return &kit.Observation{State: state}, nil
}

func labelled(label string, paths []string) (lines []string) {
	for _, path := range paths {
		lines = append(lines, label+" "+strings.ToValidUTF8(path, "\ufffd"))
	}
	return lines
}
