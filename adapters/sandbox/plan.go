package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/allow"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	"github.com/interlock/interlock/adapters/sandbox/internal/workspace"
	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// maxWordBytes is the longest argument that Linux passes to a program.
const maxWordBytes = 128<<10 - 1

// plan is a run worked out against the files and the image as they are now.
type plan struct {
	spec   box.Spec
	grants allow.Grants
	// trees holds what is in each granted folder, the project first.
	trees []workspace.Tree
}

func (c *component) plan(ctx context.Context, call kit.Call, args *sandboxv1.Run) (p plan, err error) {
	if !call.Scope.Match(namespace) {
		return p, kit.OutOfScopef("the namespace %s is outside your scope", namespace)
	}
	if err := c.checkArguments(args); err != nil {
		return p, err
	}
	p.spec = box.Spec{Command: args.GetCommand(), Network: c.Network || c.onHost, Caps: c.Caps}
	if asked := time.Duration(args.GetTimeoutSeconds()) * time.Second; asked > 0 {
		p.spec.Caps.Time = min(asked, c.Caps.Time)
	}
	if p.spec.Image, err = c.runner.Image(ctx, c.Image); err != nil {
		return p, kit.NothingChanged(err)
	}
	if p.grants, err = c.list.Resolve(); err != nil {
		return p, kit.Rejectedf("%v", err)
	}
	for _, m := range p.grants.Mounts {
		tree, err := workspace.Scan(ctx, m.Path)
		// The box can't list such a folder either, unless it can write there and change its mode.
		if err != nil && (m.Writable || !errors.Is(err, fs.ErrPermission)) {
			return p, kit.Rejectedf("%v", err)
		}
		p.trees = append(p.trees, tree)
	}
	if p.spec.Mounts, err = p.grants.Layout(p.trees, args.GetReadOnly()); err != nil {
		return p, kit.Rejectedf("%v", err)
	}
	return p, nil
}

func (c *component) checkArguments(args *sandboxv1.Run) error {
	for i, word := range args.GetCommand() {
		switch {
		case i == 0 && word == "":
			return kit.Invalidf("command[0]: must name a program")
		case strings.ContainsRune(word, 0):
			return kit.Invalidf("command[%d]: no program can be given a NUL character", i)
		case len(word) > maxWordBytes:
			return kit.Invalidf("command[%d]: is %d bytes, and a program takes at most %d in one argument", i, len(word), maxWordBytes)
		}
	}
	if c.onHost && args.GetReadOnly() {
		return kit.Invalidf("read_only: can't be enforced, since this sandbox runs commands on the host")
	}
	return nil
}

// digest covers the project's files, since any of them may be what the command runs.
func (p plan) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v\n", p.spec)
	for _, name := range slices.Sorted(maps.Keys(p.trees[0])) {
		fmt.Fprintf(hash, "%q %v\n", name, p.trees[0][name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (c *component) facts(p plan) *sandboxv1.RunFacts {
	facts := &sandboxv1.RunFacts{Network: p.spec.Network, TimeoutSeconds: uint32(p.spec.Caps.Time.Seconds())}
	if c.onHost {
		facts.Mode, facts.Writable = "host", []string{"/"}
		return facts
	}
	facts.Mode, facts.Image = "podman", c.Image
	for _, m := range p.spec.Mounts {
		if m.Writable {
			facts.Writable = append(facts.Writable, m.Target)
		} else if !m.Hidden {
			facts.ReadOnly = append(facts.ReadOnly, m.Target)
		}
	}
	return facts
}

func (c *component) preview(ctx context.Context, call kit.Call, args *sandboxv1.Run) (*kit.Preview, error) {
	p, err := c.plan(ctx, call, args)
	if err != nil {
		return nil, err
	}
	preview := &kit.Preview{
		Summary: fmt.Sprintf("Run %.60q %s", args.GetCommand()[0], c.where()),
		Targets: []kit.Target{{Namespace: namespace, Kind: "folder", Name: allow.Workspace, ReadArgs: &sandboxv1.Describe{}}},
		Digest:  p.digest(),
		Before:  &sandboxv1.RunState{},
		After:   &sandboxv1.RunState{EndedBy: string(box.Exit), ExitCode: args.GetExpectExitCode()},
		Facts:   c.facts(p),
	}
	if p.spec.Network {
		preview.Classes = []toolsv1.ApprovalClass{toolsv1.ApprovalClass_APPROVAL_CLASS_UNRESTRICTED_SHELL}
	}
	return preview, nil
}
