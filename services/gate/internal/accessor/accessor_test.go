package accessor_test

import (
	"log/slog"
	"testing"
	"time"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/floor"
	"github.com/interlock/interlock/services/gate/internal/accessor"
	"github.com/interlock/interlock/services/gate/internal/audit"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/halt"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/server"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// bare is an accessor with no pipeline above it, as if every layer had a bug.
type bare struct {
	*accessor.Accessor
	w     *World
	store *store.Store
}

func newBare(w *World, mode string) bare {
	ctx, log, settings := w.T.Context(), slog.New(slog.DiscardHandler), w.Settings()
	s, err := server.OpenStore(ctx, settings, true, log)
	w.Must(err)
	active, err := policy.Start(ctx, settings.PolicyFolder(), nil, s, log)
	w.Must(err)
	keys, err := settings.AdapterTLS.Load()
	w.Must(err)
	writeFloor, err := floor.Resolve(mode, false)
	w.Must(err)
	a := accessor.New(writeFloor, halt.NewBrake(s, s.Control(), log), active, s, keys, 10*time.Second, log)
	w.T.Cleanup(func() {
		w.Must(a.Close())
		w.Must(s.Close())
	})
	return bare{a, w, s}
}

func (b bare) access(principal string, request *gatev1.ProposeRequest, namespaces ...string) accessor.Access {
	who, _ := identity.Authenticate(b.store.Control(), b.w.Token(principal))
	return accessor.Access{Who: who, Component: request.GetComponent(), Tool: request.GetTool(), ArgsJSON: request.GetArgsJson(), Namespaces: namespaces}
}

// doors tries an access by each of the three ways to an adapter.
func (b bare) doors(access accessor.Access) (verdicts [3]string) {
	ctx := b.w.T.Context()
	action := ledger.New(time.Now())
	action.State, action.PolicyRevision = ledger.Executing, b.store.Control().Policy.GetRevision()
	_, readErr := b.Read(ctx, access, audit.Event("read", access.Who.Name, nil))
	_, previewErr := b.Preview(ctx, access)
	_, dispatchErr := b.Dispatch(ctx, access, store.Change{Action: action, Record: audit.Event("dispatch", access.Who.Name, nil)})
	for i, err := range []error{readErr, previewErr, dispatchErr} {
		if verdicts[i] = "OK"; err != nil {
			verdicts[i] = audit.Short(refusal.Of(err).Code)
		}
	}
	return verdicts
}

func TestAccessorDecidesForItself(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing(`tools: ["git_*"], namespaces: ["*"]`, `tools: ["git_*"], namespaces: [main, fix]`)})
	up, down := newBare(w, ""), newBare(w, "full")
	commit, hidden := Commit("fix", "a", "a"), Read()
	hidden.Component = "hidden"
	const wrongDoor, denied, floorUp = "UNKNOWN_TOOL", "NOT_GRANTED", "WRITE_FLOOR"
	for name, c := range map[string]struct{ got, want [3]string }{
		"a read":            {up.doors(up.access(Agent, Read())), [3]string{"OK", wrongDoor, wrongDoor}},
		"a change":          {down.doors(down.access(Agent, commit, "fix")), [3]string{wrongDoor, "OK", "OK"}},
		"with the floor up": {up.doors(up.access(Agent, commit, "fix")), [3]string{wrongDoor, floorUp, floorUp}},
		"with no role":      {down.doors(down.access(Auditor, commit)), [3]string{wrongDoor, denied, denied}},
		"out of scope":      {down.doors(down.access(Agent, commit, "fix", "other")), [3]string{wrongDoor, denied, denied}},
		"in no zone":        {down.doors(down.access(Agent, hidden)), [3]string{denied, wrongDoor, wrongDoor}},
		"an unknown tool":   {down.doors(down.access(Agent, Call("git_gc", "{}"))), [3]string{wrongDoor, wrongDoor, wrongDoor}},
	} {
		if c.got != c.want {
			t.Errorf("%s: want %v, got %v", name, c.want, c.got)
		}
	}
	if reads, previews := w.Adapter.Calls("Read"), w.Adapter.Calls("Preview"); reads != 1 || previews != 1 {
		t.Errorf("the adapter saw %d reads and %d previews; want one of each", reads, previews)
	}
}
