// Package git is the adapter for Git repositories, on disk or over HTTPS.
// Namespaces are branches.
//
// The guards are in names.go (what a path or ref may look like), scope.go
// (which commits a caller may name), secrets.go (what a change may do to a
// secret), showable.go (an approver sees all that a caller writes),
// protected.go (which files always need a person), pull_text.go (what a pull
// request may say) and observe.go (how a commit is verified).
package git

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/interlock/interlock/adapters/git/internal/forge"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
)

// Adapter returns the Git adapter.
func Adapter() kit.Adapter {
	return kit.Adapter{System: "git", Open: open, Commands: []*cobra.Command{createDemoCommand()}}
}

// component is one managed repository.
type component struct {
	repository repository.Repository
	forge      *forge.Forge // nil without the option
	options    options
	turns      turns
}

func open(config kit.Component) (*kit.Connection, error) {
	options, err := loadOptions(config.Source.At("options"))
	if err != nil {
		return nil, err
	}
	repo, err := openEndpoint(config, options)
	if err != nil {
		return nil, err
	}
	pulls, err := openForge(config, options)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	c := &component{repo, pulls, options, newTurns()}
	return &kit.Connection{
		Check: c.check,
		Close: c.close,
		Tools: []kit.Tool{
			kit.Read(c.readFile),
			kit.Read(c.listFiles),
			kit.Read(c.log),
			kit.Read(c.diff),
			kit.Read(c.grep),
			kit.Read(c.branches),
			kit.Mutate(kit.Change[*gitv1.Commit]{Preview: c.previewCommit, Apply: c.applyCommit, Observe: c.observeCommit}),
			kit.Mutate(kit.Change[*gitv1.DeleteBranch]{Preview: c.previewDelete, Apply: c.applyDelete, Observe: c.observeDelete}),
			kit.Mutate(kit.Change[*gitv1.OpenPullRequest]{Preview: c.previewPull, Apply: c.applyPull, Observe: c.observePull}),
		},
	}, nil
}

func (c *component) close() error {
	if c.forge != nil {
		c.forge.Close()
	}
	return c.repository.Close()
}

// view is the repository as it is now, seen by one call.
type view struct {
	*repository.Snapshot
	kit.Call
}

func (c *component) view(ctx context.Context, call kit.Call) (view, error) {
	snapshot, err := c.repository.Snapshot(ctx, call.Credential)
	if err != nil {
		return view{}, err
	}
	if c.options.DefaultBranch != "" {
		snapshot.Default, snapshot.FollowsCheckout = c.options.DefaultBranch, false
	}
	return view{snapshot, call}, nil
}

func (c *component) check(ctx context.Context, call kit.Call) (string, error) {
	v, err := c.view(ctx, call)
	if err != nil {
		return "", err
	}
	branches, err := v.Branches(call.Scope.Match)
	if err != nil {
		return "", err
	}
	found := kit.Count(len(branches), "branch", "branches")
	tip, err := v.Commit(branches[v.Default])
	if tip.ID.IsZero() {
		return found + "; no default branch yet", err
	}
	return fmt.Sprintf("%s; %s is at %.7s", found, v.Default, tip.ID), nil
}
