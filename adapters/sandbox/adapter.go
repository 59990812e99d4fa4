// Package sandbox is the adapter that runs commands in a project's folder,
// each in a new rootless container. Its one namespace is "workspace".
//
// The guards are in internal/allow (which files a box gets), internal/box (its
// walls and caps) and plan.go (what an approval is bound to).
package sandbox

import (
	"context"
	"errors"
	"strings"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/sandbox/internal/allow"
	"github.com/interlock/interlock/adapters/sandbox/internal/box"
	sandboxv1 "github.com/interlock/interlock/gen/interlock/tools/sandbox/v1"
)

const namespace = "workspace"

// Adapter returns the sandbox adapter.
func Adapter() kit.Adapter { return (&flags{}).adapter() }

func (f *flags) adapter() kit.Adapter {
	return kit.Adapter{System: "sandbox", Open: f.open, Flags: f.add, CheckAliases: []string{"health", "doctor"}}
}

// component is one project folder, with its image.
type component struct {
	options
	list    allow.List
	onHost  bool
	runner  box.Runner
	records records
	// turn admits one run at a time, so that a receipt has no other run's files.
	turn chan struct{}
}

func (f *flags) open(config kit.Component) (_ *kit.Connection, err error) {
	c := &component{turn: make(chan struct{}, 1)}
	if c.onHost, err = f.onHost(); err != nil {
		return nil, err
	}
	if c.options, err = loadOptions(config.Source.At("options"), c.onHost); err != nil {
		return nil, err
	}
	if c.list, err = f.allowlist(config, c.options); err != nil {
		return nil, err
	}
	if _, err := c.list.Resolve(); err != nil {
		return nil, err
	}
	c.runner, c.records = box.Podman{Dir: c.StateDir}, records(c.StateDir)
	if c.onHost {
		if len(c.list.Denied) > 0 {
			return nil, errors.New(c.list.Denied[0].Origin + ": nothing can be denied in the mode host")
		}
		c.runner = box.Host{}
	}
	return &kit.Connection{
		Check: c.check,
		Tools: []kit.Tool{
			kit.Read(c.describe),
			kit.Mutate(kit.Change[*sandboxv1.Run]{Preview: c.preview, Apply: c.apply, Observe: c.observe}),
		},
	}, nil
}

// check makes a real box, and never starts its command.
func (c *component) check(ctx context.Context, call kit.Call) (string, error) {
	p, err := c.plan(ctx, call, &sandboxv1.Run{Command: []string{"true"}})
	if err != nil {
		return "", err
	}
	ready, err := c.runner.Prepare(ctx, p.spec)
	if err != nil {
		return "", err
	}
	lines := append([]string{p.grants.Mounts[0].Path + " " + c.where()}, ready.Holds()...)
	for _, m := range p.spec.Mounts {
		if !c.onHost {
			lines = append(lines, "mount: "+m.Source+" at "+m.Target+", "+access(m))
		}
	}
	return strings.Join(lines, "\n  "), ready.Close()
}

func (c *component) where() string {
	if c.onHost {
		return "on the HOST, with no sandbox"
	}
	return "in " + c.Image
}

func access(m box.Mount) string {
	switch {
	case m.Hidden:
		return "denied"
	case m.Writable:
		return "writable"
	}
	return "read-only"
}

func (c *component) describe(ctx context.Context, call kit.Call, _ *sandboxv1.Describe) (kit.Result, error) {
	p, err := c.plan(ctx, call, &sandboxv1.Run{Command: []string{"true"}})
	if err != nil {
		return kit.Result{}, err
	}
	facts := c.facts(p)
	return kit.Result{Value: map[string]any{
		"mode": facts.GetMode(), "image": facts.GetImage(), "network": facts.GetNetwork(),
		"writable": facts.GetWritable(), "read_only": facts.GetReadOnly(), "caps": c.caps(),
	}}, nil
}

// caps are those that hold.
func (c *component) caps() map[string]any {
	caps := map[string]any{"time": c.Caps.Time.String(), "output_kib": c.Caps.OutputKiB}
	if !c.onHost {
		caps["cpu_time"], caps["memory_mib"], caps["processes"], caps["tmp_mib"] = c.Caps.CPUTime.String(), c.Caps.MemoryMiB, c.Caps.Processes, c.Caps.TmpMiB
	}
	return caps
}
