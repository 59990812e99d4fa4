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

// This file has both ends of the talk between `up` and its gate. `up` writes a
// JSON line of adapter identities and addresses whenever those change; the
// gate writes a line once it has put the first of them into service.

type gate struct {
	child
	ready chan struct{}
	once  sync.Once
}

func startGate(o Options, listeners []net.Listener, adapters map[string]string, exits chan<- error) (*gate, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	g := &gate{ready: make(chan struct{})}
	g.child = child{
		name: "the gate", program: self, sockets: listeners, stdout: g, exits: exits, variables: glob.Set{"INTERLOCK_DATABASE_URL"},
		args: []string{"serve", "--config", o.Dir.Path(config.FileName), "--listen", "fd:3", "--grpc-listen", "fd:4", "--supervised"},
	}
	g.announce(adapters)
	g.start()
	return g, nil
}

func (g *gate) announce(adapters map[string]string) {
	line, _ := json.Marshal(adapters) // strings always encode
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
		var adapters map[string]string
		if announcements.Decode(&adapters) != nil {
			orphaned()
			return false
		}
		if err := gate.Adopt(ctx, adapters); err != nil && ctx.Err() == nil {
			log.ErrorContext(ctx, "a component is not in service", "error", err)
		}
		return true
	}
	if adoptNext() {
		fmt.Fprintln(out, "ready")
		go func() {
			for adoptNext() { //nolint:revive // the condition is the work
			}
		}()
	}
}
