package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/refusal"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// fingerprint keeps a plan's step apart from an identical proposal outside it. It is of the
// arguments as given, so that a repeat is known without the adapter.
func (p *proposal) fingerprint() string {
	return ledger.Hash(p.component(), p.row.Name, cmp.Or(p.givenJSON, p.argsJSON), p.plan.GetId())
}

// resendPeriod is the least time for which a call with no key is known again.
const resendPeriod = 2 * time.Minute

// keys returns the caller's idempotency key. Failing that, a call may be known by its
// content in this period and the next, so that two in close succession always share a key.
func (p *proposal) keys() (keys []string) {
	var names []string
	switch {
	case p.row.Effect == tool.Read:
	case p.request.GetIdempotencyKey() != "":
		names = []string{p.request.GetIdempotencyKey()}
	case p.keyByContent:
		period := p.started.UnixNano() / int64(resendPeriod)
		names = []string{fmt.Sprint(p.fingerprint(), period), fmt.Sprint(p.fingerprint(), period+1)}
	}
	for _, name := range names {
		keys = append(keys, ledger.IdempotencyKey(p.who.Name, p.who.Originator(), name))
	}
	return keys
}

// mayTryAnew reports whether a call that is known only by its content repeats one that
// came to nothing. A person's no is an answer, and stands.
func (p *proposal) mayTryAnew(earlier *gatev1.Action) bool {
	refusedOrFailed := earlier.GetOutcome() == gatev1.Outcome_OUTCOME_REFUSED || earlier.GetOutcome() == gatev1.Outcome_OUTCOME_FAILED
	return p.keyByContent && p.row.Effect == tool.Mutate && earlier.GetCode() != gatev1.Code_CODE_APPROVAL_REJECTED &&
		(refusedOrFailed || earlier.GetReceipt().GetEffect() == gatev1.Effect_EFFECT_FALSE)
}

// recall finds the action that a proposal repeats: the one with its key, or
// else an identical one that still waits or was just rejected.
// With none, it returns why the proposal is refused.
//
// It runs whichever layer refused, because "refused, nothing was changed"
// would be a false answer to the retry of a change that was made.
func (k *Kernel) recall(ctx context.Context, p *proposal, refused error) (*gatev1.Action, error) {
	changesNothing := p.row.Effect == tool.Read || p.request.GetDryRun()
	if p.row.Name == "" || changesNothing && !errors.Is(refused, store.ErrKeyTaken) || p.args == nil && k.decodeArguments(ctx, p) != nil {
		return nil, refused
	}
	waiting := ledger.WaitingKey(&gatev1.Action{Principal: p.who.Name, Originator: p.who.Originator(), Fingerprint: p.fingerprint()})
	for _, key := range append(p.keys(), waiting) {
		switch earlier, err := k.parts.Store.ActionByKey(ctx, key); {
		case errors.Is(err, store.ErrNotFound):
		case err != nil && key != waiting:
			return nil, refusal.New(gatev1.Code_CODE_AUDIT_UNAVAILABLE,
				"the gate can't use its store, so it changed nothing now and can't tell whether this key was used before; try again later with the same key").Because(err)
		case err != nil:
		case earlier.GetFingerprint() != p.fingerprint():
			p.layer = "ledger"
			return nil, keyReused(earlier)
		default:
			return earlier, nil
		}
	}
	return nil, refused
}

func keyReused(earlier *gatev1.Action) error {
	return refusal.New(gatev1.Code_CODE_KEY_REUSED, "this idempotency key belongs to action %s, which has other arguments; use a new key for a new change", earlier.GetId())
}

// repeat continues an earlier action, or answers with it as it stands.
func (k *Kernel) repeat(ctx context.Context, p *proposal, earlier *gatev1.Action) *gatev1.ProposeResponse {
	record := ledger.Record("repeat", p.who.Name, earlier, nil)
	record.TraceId = p.traceID
	if !ledger.Waiting(earlier) {
		k.parts.Store.Append(record).Wait(ctx)
		answer := k.tell(earlier)
		answer.Repeated = true
		return answer
	}
	// The repeat may have a new key, and a retry with that must find the action too.
	if err := k.parts.Store.Commit(store.Change{Action: earlier, KeysOnly: true, Record: record, Bind: p.keys()}); err != nil {
		return k.refuse(ctx, p, err)
	}
	return k.advance(ctx, p.who, earlier, nil)
}
