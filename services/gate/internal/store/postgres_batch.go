package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/interlock/interlock/services/gate/internal/audit"
)

// writeIfTrue takes the lock, tests the guess and writes, all in one round
// trip. No replica then holds the lock while the network, or its own scheduler, takes its time.
//
// The head isn't known until the lock is held, so the server links the records.
func (p *postgres) writeIfTrue(ctx context.Context, g guess) (after int64, written bool, _ error) {
	var where conditions
	if len(g.ledger.actions) > 0 {
		where.add("control_version = %s", g.controlVersion)
	}
	if len(g.ledger.bound) > 0 {
		where.add("NOT EXISTS (SELECT FROM action_keys WHERE key = ANY(%s))", column[string](g.ledger.bound, 0))
	}
	if ids := slices.Collect(maps.Keys(g.versions)); len(ids) > 0 {
		versions := make([]int64, len(ids))
		for i, id := range ids {
			versions[i] = int64(g.versions[id])
		}
		where.tests = append(where.tests, fmt.Sprintf(`NOT EXISTS (SELECT FROM unnest(%s::text[], %s::bigint[]) AS guessed (id, version)
			WHERE version IS DISTINCT FROM (SELECT version FROM actions WHERE id = guessed.id))`, where.bind(ids), where.bind(versions)))
	}
	contents := make([]string, len(g.records))
	for i, r := range g.records {
		r.Seq, contents[i] = int64(i+1), audit.Content(r)
	}
	// The subquery of head takes the lock, and sees the row as the last holder left it.
	sql := fmt.Appendf(nil, `WITH turn AS (INSERT INTO writers SELECT %s::text, %s::bigint FROM head%s %s WHERE writers.batch < excluded.batch RETURNING %s),
		start AS (SELECT seq AS after, chain(seq, hash, %s) AS hashes FROM (SELECT seq, hash FROM head FOR UPDATE) AS latest, turn),
		moved AS (UPDATE head SET seq = after + cardinality(hashes), hash = coalesce(hashes[cardinality(hashes)], hash) FROM start)`,
		where.bind(g.writer), where.bind(g.batch), where.String(), writersTable.onConflict, commitDurably, where.bind(contents))
	insert := func(into table, values string) {
		sql = fmt.Appendf(sql, ",\nnew_%s AS (INSERT INTO %[1]s (%s) SELECT %s FROM start %s)", into.name, into.columns, values, into.onConflict)
	}
	log, evidence := recordRows(g.records)
	if len(log) > 0 {
		insert(logTable, "after + "+unnest(&where, log, len(log[0])-1)+", unnest(hashes)")
	}
	if len(evidence) > 0 {
		insert(evidenceTable, "after + "+unnest(&where, evidence, len(evidence[0])))
	}
	if rows := g.ledger.actions; len(rows) > 0 {
		insert(actionsTable, unnest(&where, rows, len(rows[0])))
	}
	if rows := g.ledger.bound; len(rows) > 0 {
		insert(keysTable, unnest(&where, rows, len(rows[0])))
	}
	// A test must see the tables as they are once the lock is held, which takes a statement before it.
	err := p.transact(ctx, p.pooled || len(where.tests) > 0, func(t tx) error {
		t.ask(string(sql)+" SELECT after FROM start", where.args, func(r row) error {
			written = true
			return r.Scan(&after)
		})
		return nil
	})
	return after, written, err
}
