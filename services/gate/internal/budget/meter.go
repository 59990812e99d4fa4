package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	// staleAfter is how long a replica goes on with what it last heard of a principal's bytes.
	staleAfter = time.Second
	// slots is how many rows a window's bytes take in the store.
	slots = 60
)

// Meter counts calls and bytes on one replica. Reads don't take the store's
// lock for it: it shares its bytes with the other replicas now and then.
type Meter struct {
	store    *store.Store
	accounts sync.Map // principal → *account
	// flushing keeps bytes from being missed, or counted twice, on their way to the store.
	flushing sync.Mutex
}

type account struct {
	unstored atomic.Int64
	window   atomic.Int64
	heard    atomic.Pointer[storedBytes]
	calls    atomic.Pointer[rate.Limiter]
	turn     sync.Mutex
}

type storedBytes struct {
	count int64
	time  time.Time
}

// NewMeter returns a meter.
func NewMeter(s *store.Store) *Meter { return &Meter{store: s} }

func (m *Meter) account(principal string) *account {
	found, known := m.accounts.Load(principal)
	if !known {
		fresh := &account{}
		fresh.heard.Store(&storedBytes{})
		found, _ = m.accounts.LoadOrStore(principal, fresh)
	}
	return found.(*account)
}

// Call counts some calls, or refuses them all. A minute's calls may come all at once.
func (m *Meter) Call(principal string, b policy.Budget, calls int) error {
	if b.CallsPerMinute == policy.Unlimited {
		return nil
	}
	if int64(calls) > b.CallsPerMinute {
		return refusal.New(gatev1.Code_CODE_RATE_LIMITED, "these %d calls alone are past your limit of %d a minute, so waiting won't help; do less, or ask an operator", calls, b.CallsPerMinute)
	}
	a, perSecond := m.account(principal), rate.Limit(b.CallsPerMinute)/60
	if old := a.calls.Load(); old == nil || old.Limit() != perSecond {
		a.calls.CompareAndSwap(old, rate.NewLimiter(perSecond, int(b.CallsPerMinute)))
	}
	limiter := a.calls.Load()
	if limiter.AllowN(time.Now(), calls) {
		return nil
	}
	wait := time.Duration((float64(calls) - limiter.Tokens()) / float64(perSecond) * float64(time.Second))
	return tryAgain(gatev1.Code_CODE_RATE_LIMITED, max(wait, time.Millisecond), "you are past your limit of %d calls a minute", b.CallsPerMinute)
}

// Add counts bytes that a principal was shown.
func (m *Meter) Add(principal string, b policy.Budget, bytes int) {
	if b.BytesRead != policy.Unlimited || b.Watched {
		a := m.account(principal)
		a.window.Store(int64(b.Window))
		a.unstored.Add(int64(bytes))
	}
}

// Spent reports whether a principal has read all that its budget allows. While
// the store is down, it goes by what this replica knows.
func (m *Meter) Spent(ctx context.Context, principal string, b policy.Budget) bool {
	if b.BytesRead == policy.Unlimited {
		return false
	}
	a := m.account(principal)
	if stale := func() bool { return time.Since(a.heard.Load().time) > staleAfter && m.store.Problem() == nil }; stale() {
		m.flushing.Lock()
		if stale() {
			m.hear(context.WithoutCancel(ctx), principal, b, a)
		}
		m.flushing.Unlock()
	}
	return a.heard.Load().count+a.unstored.Load() >= b.BytesRead
}

func (m *Meter) hear(ctx context.Context, principal string, b policy.Budget, a *account) {
	spent, err := m.store.Spending(ctx, principal, time.Now().Add(-b.Window))
	heard := &storedBytes{time: time.Now()}
	for _, each := range spent {
		heard.count += each.Bytes
	}
	if err != nil {
		heard.count = a.heard.Load().count
	}
	a.heard.Store(heard)
}

// Flush stores the bytes that were counted since the last time. After a failure they wait for the next.
func (m *Meter) Flush(ctx context.Context) {
	m.flushing.Lock()
	defer m.flushing.Unlock()
	now, charges := time.Now(), map[string]store.Charge{}
	for principal, value := range m.accounts.Range {
		a := value.(*account)
		if bytes, window := a.unstored.Load(), time.Duration(a.window.Load()); bytes > 0 {
			// They count from the end of their slot, so they leave the window late and never early.
			slot := window / slots
			charges[principal.(string)] = store.Charge{Spent: store.Spent{Time: now.Truncate(slot).Add(slot), Bytes: bytes}, Since: now.Add(-window)}
		}
	}
	if len(charges) == 0 || m.store.Problem() != nil || m.store.ChargeBytes(ctx, charges) != nil {
		return
	}
	for principal, charge := range charges {
		a := m.account(principal)
		heard := a.heard.Load()
		a.heard.Store(&storedBytes{heard.count + charge.Bytes, heard.time})
		a.unstored.Add(-charge.Bytes)
	}
}
