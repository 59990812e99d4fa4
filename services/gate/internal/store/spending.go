package store

import (
	"context"
	"time"
)

// Spent is one change, or some bytes read, that counts against a principal's budget.
type Spent struct {
	Time time.Time
	// ActionID is empty for bytes.
	ActionID string
	// Targets is in the budget's own form.
	Targets []byte
	Bytes   int64
	Cost    int64
}

// Charge is what a change spends.
type Charge struct {
	Spent
	// Since is where the budget's window starts. What is older is dropped.
	Since time.Time
	// Fits can veto the change, given what its principal has spent. It runs under
	// the lock, which makes a budget exact across replicas.
	Fits func([]Spent) error
}

var spendingTable = table{
	"spending", "principal, time, action_id, targets, bytes, cost",
	"ON CONFLICT (principal, action_id, time) DO UPDATE SET bytes = spending.bytes + excluded.bytes",
}

func (s Spent) row(principal string) []any {
	return []any{principal, s.Time.UnixMicro(), s.ActionID, append([]byte{}, s.Targets...), s.Bytes, s.Cost}
}

const dropSpent = "DELETE FROM spending WHERE principal = $1 AND time <= $2"

// spendingOf asks for what a principal spent after a time, oldest first.
func spendingOf(principal string, since time.Time, found func(Spent)) (sql string, args []any, each func(row) error) {
	return "SELECT time, action_id, targets, bytes, cost FROM spending WHERE principal = $1 AND time > $2 ORDER BY time", []any{principal, since.UnixMicro()},
		func(r row) error {
			var spent Spent
			var micros int64
			err := r.Scan(&micros, &spent.ActionID, &spent.Targets, &spent.Bytes, &spent.Cost)
			spent.Time = time.UnixMicro(micros)
			found(spent)
			return err
		}
}

// Spending returns what a principal spent after a time, oldest first.
func (s *Store) Spending(ctx context.Context, principal string, since time.Time) (all []Spent, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	sql, args, each := spendingOf(principal, since, func(spent Spent) { all = append(all, spent) })
	err := s.engine.query(ctx, sql, args, each)
	return all, unavailable(err)
}

// ChargeBytes stores what each principal has read. Charges with the same time add up.
func (s *Store) ChargeBytes(ctx context.Context, charges map[string]Charge) error {
	return unavailable(s.withLock(ctx, nil, func(_ context.Context, l locked) error {
		var rows [][]any
		for principal, charge := range charges {
			l.exec(dropSpent, principal, charge.Since.UnixMicro())
			rows = append(rows, charge.row(principal))
		}
		l.insert(spendingTable, rows)
		return nil
	}))
}

// spendingChanges is what a batch does to budgets.
type spendingChanges struct{ charged, refunded, reconciled [][]any }

func (l *ledger) readSpending(t tx, batch []*entry) {
	for _, e := range batch {
		if e.change == nil || e.change.Charge == nil {
			continue
		}
		principal, since := e.change.Action.GetPrincipal(), e.change.Charge.Since
		if _, asked := l.spent[principal]; !asked {
			l.spent[principal] = nil
			t.exec(dropSpent, principal, since.UnixMicro())
			t.ask(spendingOf(principal, since, func(spent Spent) { l.spent[principal] = append(l.spent[principal], spent) }))
		}
	}
}

func (l *ledger) spend(change *Change) error {
	principal := change.Action.GetPrincipal()
	if charge := change.Charge; charge != nil {
		if err := charge.Fits(l.spent[principal]); err != nil {
			return err
		}
		l.spent[principal], l.charged = append(l.spent[principal], charge.Spent), append(l.charged, charge.row(principal))
	}
	if change.Refund {
		l.refunded = append(l.refunded, []any{principal, change.Action.GetId()})
	}
	if change.Reconcile {
		l.reconciled = append(l.reconciled, []any{change.Action.GetReceipt().GetCost(), principal, change.Action.GetId()})
	}
	return nil
}

func (l *ledger) writeSpending(t tx) {
	t.insert(spendingTable, l.charged)
	for _, pair := range l.refunded {
		t.exec("DELETE FROM spending WHERE principal = $1 AND action_id = $2", pair...)
	}
	for _, values := range l.reconciled {
		t.exec("UPDATE spending SET cost = $1 WHERE principal = $2 AND action_id = $3", values...)
	}
}
