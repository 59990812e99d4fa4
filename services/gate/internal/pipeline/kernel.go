package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/internal/process"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/budget"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/metrics"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/store"
	"github.com/interlock/interlock/services/gate/internal/suspect"
)

// Parts is what a kernel is built from.
type Parts struct {
	Config   *config.Config
	Floor    floor.Floor
	Store    *store.Store
	Policy   *policy.Active
	Brake    *halt.Brake
	Accessor *accessor.Accessor
	Tracer   trace.Tracer
	Metrics  *metrics.Metrics
	// CallLog gets a line for each proposal, and Log all else.
	Log, CallLog *slog.Logger
}

// Kernel is safe for concurrent use. It keeps nothing about a proposal beyond
// its call, so any replica can continue what another began.
type Kernel struct {
	parts      Parts
	layers     []layer
	meter      *budget.Meter
	suspicions *suspect.Register
	// timers has one for each layer.
	timers []func(time.Duration)

	// executing counts the work on actions that no call is waiting for.
	executing sync.WaitGroup
	workers   *process.Workers
	// tending holds the ids of the actions that [Kernel.Tend] is working on.
	tending sync.Map
	// closing ends at shutdown, and with it every wait for an action.
	closing context.Context
	close   context.CancelFunc
	// abandoned ends when the kernel gives up on the work that is left.
	abandoned context.Context
	abandon   context.CancelFunc
}

// New returns a kernel.
func New(parts Parts) *Kernel {
	k := &Kernel{parts: parts, layers: layers(), meter: budget.NewMeter(parts.Store), suspicions: suspect.NewRegister(parts.Store)}
	for _, l := range k.layers {
		k.timers = append(k.timers, parts.Metrics.Layer(l.name))
	}
	k.closing, k.close = context.WithCancel(context.Background())
	k.abandoned, k.abandon = context.WithCancel(context.Background())
	k.workers = process.NewWorkers(k.abandoned.Done())
	return k
}

// Close waits, until ctx ends, for dispatched actions to get their receipts.
// No call may still be running.
func (k *Kernel) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, k.abandon)()
	k.executing.Wait()
	k.meter.Flush(ctx)
	k.suspicions.Flush(ctx)
	k.abandon()
}

// Propose judges a proposal and, if every layer lets it through, carries it out.
func (k *Kernel) Propose(ctx context.Context, who identity.Principal, request *gatev1.ProposeRequest) *gatev1.ProposeResponse {
	return k.observed(ctx, gatev1.GateService_Propose_FullMethodName, who, func(ctx context.Context) (*gatev1.ProposeResponse, subject) {
		return k.propose(ctx, origin{who: who, request: request}), subject{component: request.GetComponent(), tool: request.GetTool()}
	})
}

// propose looks for an earlier action only when the layers gave no answer. A
// first proposal so costs no look-up, and a repeat can't slip past one: its
// key is already taken when it reaches the ledger.
func (k *Kernel) propose(ctx context.Context, o origin) *gatev1.ProposeResponse {
	p, err := k.judge(ctx, o)
	if err == nil {
		return p.answer
	}
	earlier, err := k.recall(ctx, p, err)
	switch {
	case earlier != nil && p.mayTryAnew(earlier):
		if err := k.parts.Store.Commit(store.Change{Action: earlier, KeysOnly: true, Release: p.keys()}); err != nil {
			return k.refuse(ctx, p, err)
		}
		return k.propose(ctx, o)
	case earlier != nil:
		return k.repeat(ctx, p, earlier)
	case errors.Is(err, store.ErrKeyTaken) && ctx.Err() == nil:
		return k.propose(ctx, o) // the identical action that stood in the way has ended since
	default:
		return k.refuse(ctx, p, err)
	}
}

// judge runs the layers, and runs them again if the policy, an approval or the
// caller's activity changed meanwhile: what is in force at the dispatch decides.
func (k *Kernel) judge(ctx context.Context, o origin) (p *proposal, err error) {
	const tries = 3
	for range tries {
		p = k.newProposal(ctx, o)
		if err = k.run(ctx, p); !errors.Is(err, accessor.ErrJudgeAgain) && !errors.Is(err, budget.ErrUnseen) {
			break
		}
		if err := k.parts.Policy.Sync(ctx); err != nil {
			return p, err
		}
	}
	describePass(ctx, p)
	return p, err
}
