package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/interlock/interlock/adapters/git/internal/forge"
	"github.com/interlock/interlock/adapters/git/internal/objects"
	"github.com/interlock/interlock/adapters/git/internal/repository"
	"github.com/interlock/interlock/adapters/kit"
	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// pullPlan is a git_open_pull_request worked out. Preview and Apply make it the same way.
type pullPlan struct {
	view
	args *gitv1.OpenPullRequest
	// open is the pull request that the branches have already. With one, nothing below is set.
	open forge.Pull

	head, start objects.Commit // start is the merge base
	commits     int
	changed     []objects.Change
	protected   []string
}

// pullResult is Apply's result.
type pullResult struct {
	Number uint32 `json:"number"`
	URL    string `json:"url"`
}

func (c *component) checkForge() error {
	if c.forge == nil {
		return kit.Rejectedf("this component has no pull requests; for a repository on GitHub or Gitea, an operator can set options.forge")
	}
	return nil
}

func (c *component) checkPull(call kit.Call, args *gitv1.OpenPullRequest) error {
	head, base := args.GetHead(), args.GetBase()
	switch {
	// A valid name has no colon, with which a forge would read it as a fork's branch.
	case !repository.ValidName(head):
		return kit.Invalidf("head: must be a valid short branch name, such as fix/typo")
	case !repository.ValidName(base) || base == head:
		return kit.Invalidf("base: must be a valid short branch name, and not the head")
	case !call.Scope.Match(head):
		return kit.OutOfScopef("head: %q is outside your scope", head)
	case !call.ReadScope.Match(base):
		return kit.OutOfScopef("base: %q is not a branch that you may read", base)
	}
	if err := c.checkForge(); err != nil {
		return err
	}
	return checkPullText(call, args)
}

func (c *component) planPull(ctx context.Context, call kit.Call, args *gitv1.OpenPullRequest) (p *pullPlan, err error) {
	p = &pullPlan{args: args}
	if p.open, err = c.forge.FindOpen(ctx, call, args.GetHead(), args.GetBase()); err != nil {
		return nil, err
	}
	// The branches are read last, as near to the write as can be.
	if p.view, err = c.view(ctx, call); err != nil || p.open.Number != 0 {
		return p, err
	}
	if p.head, err = p.existingTip("head", args.GetHead()); err != nil {
		return nil, err
	}
	base, err := p.existingTip("base", args.GetBase())
	if err != nil {
		return nil, err
	}
	if p.start, p.commits, err = p.mergeBase(ctx, p.head, base); err != nil {
		return nil, err
	}
	if p.commits == 0 {
		return nil, kit.Rejectedf("head: %q has no commit that %q lacks; commit to it first", args.GetHead(), args.GetBase())
	}
	if p.changed, err = p.changes(ctx, p.start.Tree, p.head.Tree, ""); err != nil {
		return nil, err
	}
	sortByPath(p.changed)
	// The base's tip counts too, since that is what the changes would be merged into.
	p.protected, err = c.options.protectedIn(ctx, p.view, p.changed, p.content, p.head.Tree, base.Tree)
	return p, err
}

func (v view) existingTip(field, branch string) (objects.Commit, error) {
	tip, err := v.branchTip(branch)
	if err == nil && tip.ID.IsZero() {
		err = kit.Rejectedf("%s: there is no branch %q", field, branch)
	}
	return tip, err
}

// digest leaves out the base's tip, so other people's merges don't void an approval.
func (p *pullPlan) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s %s %q",
		p.args.GetHead(), p.args.GetBase(), p.open.Number, p.head.ID, p.start.ID, p.protected)))
}

func (c *component) previewPull(ctx context.Context, call kit.Call, args *gitv1.OpenPullRequest) (*kit.Preview, error) {
	if err := c.checkPull(call, args); err != nil {
		return nil, err
	}
	p, err := c.planPull(ctx, call, args)
	if err != nil {
		return nil, err
	}
	head, base := args.GetHead(), args.GetBase()
	facts := &gitv1.PullRequestFacts{
		AlreadyOpen: p.open.Number != 0, ProtectedBase: c.options.protectsBranch(p.view, base),
		ProtectedPaths: p.protected, Commits: fact(p.commits),
	}
	before := &gitv1.PullRequestState{AlreadyOpen: p.open.Number}
	preview := &kit.Preview{
		Summary: fmt.Sprintf("Change nothing: pull request #%d from %s into %s is open already", p.open.Number, head, base),
		Targets: []kit.Target{{Namespace: head, Kind: "pull_request", Name: base + "..." + head, ReadArgs: &gitv1.Diff{Ref: head, Base: base}}},
		Digest:  p.digest(), Before: before, After: before, Facts: facts,
	}
	if facts.GetAlreadyOpen() {
		return preview, nil
	}
	preview.Summary = fmt.Sprintf("Open a pull request from %s (%.7s) into %s that changes %s", head, p.head.ID, base, kit.Count(len(p.changed), "file", "files"))
	preview.After = openedState(p.head.ID.String(), strings.TrimSpace(args.GetTitle()), plainBody(args.GetBody()))
	if len(p.protected) > 0 {
		preview.Classes = append(preview.Classes, toolsv1.ApprovalClass_APPROVAL_CLASS_CHANGE_ACCESS)
	}
	preview.Diff, err = p.diff(ctx, facts)
	return preview, err
}

func (p *pullPlan) diff(ctx context.Context, facts *gitv1.PullRequestFacts) (string, error) {
	all, err := p.patches(ctx, p.changed, p.content)
	facts.LinesAdded, facts.LinesRemoved = all.added, all.removed
	facts.FilesAdded, facts.FilesModified, facts.FilesDeleted = countFiles(p.changed)
	return all.text, err
}

// applyPull has no compare-and-swap to lean on. Its turn keeps this process's
// commits off the head meanwhile, and Observe reports anyone else's.
func (c *component) applyPull(ctx context.Context, call kit.Call, args *gitv1.OpenPullRequest, digest string) (any, error) {
	if err := checkActionID(call.ActionID); err != nil {
		return nil, err
	}
	if err := c.checkPull(call, args); err != nil {
		return nil, err
	}
	turn := c.turns.of(args.GetHead())
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return nil, kit.NothingChanged(ctx.Err())
	}
	p, err := c.planPull(ctx, call, args)
	switch {
	case err != nil:
		return nil, kit.NothingChanged(err)
	case p.digest() != digest:
		return nil, kit.StateChangedf("branch %q, its changes to %q or its pull request has changed since the preview", args.GetHead(), args.GetBase())
	case p.open.Number != 0:
		return pullResult{p.open.Number, p.open.URL}, nil
	case ctx.Err() != nil:
		return nil, kit.NothingChanged(ctx.Err())
	}
	pull, err := c.forge.Open(ctx, call, forge.Proposal{
		Head: args.GetHead(), Base: args.GetBase(), Title: strings.TrimSpace(args.GetTitle()), Body: signedBody(call.ActionID, args.GetBody()),
	})
	return pullResult{pull.Number, pull.URL}, err
}

// observePull takes nothing on Apply's word. It finds the pull request by the
// action's line, even if someone has merged or closed it since.
func (c *component) observePull(ctx context.Context, call kit.Call, args *gitv1.OpenPullRequest, trail kit.Trail) (*kit.Observation, error) {
	before := new(gitv1.PullRequestState)
	if err := trail.DecodeBefore(before); err != nil {
		return nil, fmt.Errorf("the state before the change can't be read: %w", err)
	}
	if err := c.checkForge(); err != nil {
		return nil, err
	}
	pull, err := c.forge.FindRecent(ctx, call, args.GetHead(), args.GetBase(), func(pull forge.Pull) bool {
		_, own := unsignedBody(call.ActionID, pull.Body)
		return own || pull.Number == before.GetAlreadyOpen()
	})
	if err != nil {
		return nil, err
	}
	if pull.Number == 0 || pull.Number == before.GetAlreadyOpen() {
		return &kit.Observation{State: &gitv1.PullRequestState{AlreadyOpen: pull.Number}}, nil
	}
	body, _ := unsignedBody(call.ActionID, pull.Body)
	return &kit.Observation{State: openedState(pull.Head.SHA, pull.Title, body)}, nil
}
