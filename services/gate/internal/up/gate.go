package up

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/server"
)

// This file has both ends of the talk between `up` and its gate. `up` writes an
// announcement as a JSON line whenever it changes; the gate writes a line once
// it has acted on the first.

// PanicExitCode is how a gate ends once a panic is stored.
const PanicExitCode = 5

type announcement struct {
	Adapters map[string]string // identity → address
	// Panic is repeated to each new gate until one has stored it.
	Panic bool
}

type gate struct {
	child
	ready chan struct{}
	once  sync.Once

	announcing sync.Mutex
	announced  announcement
}

func startGate(o Options, listeners []net.Listener, adapters map[string]string, exits chan<- error) (*gate, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	g := &gate{ready: make(chan struct{})}
	g.child = child{
		name: "the gate", program: self, sockets: listeners, stdout: g, exits: exits, variables: glob.Set{config.DatabaseVariable, "PG*"},
		args: []string{"serve", "--config", o.Dir.Path(config.FileName), "--listen", "fd:3", "--grpc-listen", "fd:4", "--supervised"},
	}
	g.ended = func(code int) {
		if code == PanicExitCode {
			g.announce(func(a *announcement) { a.Panic = false })
		}
	}
	g.announce(func(a *announcement) { a.Adapters = adapters })
	g.start()
	return g, nil
}

func (g *gate) announce(edit func(*announcement)) {
	g.announcing.Lock()
	defer g.announcing.Unlock()
	edit(&g.announced)
	line, _ := json.Marshal(g.announced) // it always encodes
	g.tell(append(line, '\n'))
}

// Write is the gate's standard output.
func (g *gate) Write(line []byte) (int, error) {
	g.once.Do(func() { close(g.ready) })
	return len(line), nil
}

// Follow is the gate's end. It returns once the first adapters are adopted,
// and calls orphaned when `up` has gone.
func Follow(ctx context.Context, gate *server.Gate, in io.Reader, out io.Writer, orphaned func(), log *slog.Logger) {
	announcements := json.NewDecoder(in)
	adoptNext := func() bool {
		var next announcement
		if announcements.Decode(&next) != nil {
			orphaned()
			return false
		}
		if next.Panic {
			gate.Panic(ctx, "SIGUSR1 to interlock up")
		} else if err := gate.Adopt(ctx, next.Adapters); err != nil && ctx.Err() == nil {
			log.ErrorContext(ctx, "a component is not in service", "error", err)
		}
		return true
	}
	if adoptNext() {
		fmt.Fprintln(out, "ready")
		go func() {
			for adoptNext() {
			}
		}()
	}
}
