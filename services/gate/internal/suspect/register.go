package suspect

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/control"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// renewal keeps an agent that reads the same log all day from rewriting the control state at each read.
const renewal = 10 * time.Second

// Register keeps suspicions in the control state, so that every replica has them.
type Register struct {
	store *store.Store
	// unstored holds, by principal, those that the store couldn't take.
	unstored sync.Map
}

// NewRegister returns a register.
func NewRegister(s *store.Store) *Register { return &Register{store: s} }

// Note records that a principal is about to be shown suspect text.
func (r *Register) Note(ctx context.Context, record *audit.Record) {
	suspicion := &adminv1.Suspicion{Name: record.GetPrincipal(), Time: record.GetTime(), Component: record.GetComponent()}
	if known := r.store.Control().Suspicions[suspicion.GetName()]; time.Since(known.GetTime().AsTime()) < renewal {
		r.store.Append(record).Wait(ctx)
	} else if r.put(context.WithoutCancel(ctx), suspicion, record) != nil {
		r.unstored.Store(suspicion.GetName(), suspicion)
		r.store.Append(record)
	}
}

func (r *Register) put(ctx context.Context, suspicion *adminv1.Suspicion, record *audit.Record) error {
	if err := r.store.Problem(); err != nil {
		return err
	}
	return r.store.Govern(ctx, func(*control.State) (control.Edit, error) {
		return control.Edit{Record: proto.CloneOf(record), Put: []proto.Message{suspicion}}, nil
	})
}

// Flush stores what was noted while the store was down.
func (r *Register) Flush(ctx context.Context) {
	for principal, suspicion := range r.unstored.Range {
		if r.put(ctx, suspicion.(*adminv1.Suspicion), audit.Event("suspect", principal.(string), audit.Fields{"late": true})) == nil {
			r.unstored.CompareAndDelete(principal, suspicion)
		}
	}
}

// Since names the component that showed a principal suspect text after a time, or returns "".
func (r *Register) Since(state *control.State, principal string, since time.Time) string {
	suspicion := state.Suspicions[principal]
	if local, ok := r.unstored.Load(principal); ok {
		suspicion = local.(*adminv1.Suspicion)
	}
	if suspicion == nil || suspicion.GetTime().AsTime().Add(renewal).Before(since) {
		return ""
	}
	return suspicion.GetComponent()
}
