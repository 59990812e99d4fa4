package store

import (
	"context"
	"fmt"
	"strings"
)

// CopyTo fills an empty store, of either engine, with this one as it stood at
// one moment. It copies all or nothing, and doesn't hold up writers here.
// progress hears how many of the log's records are done.
func (s *Store) CopyTo(ctx context.Context, to *Store, progress func(done, total int64)) error {
	return s.engine.snapshot(ctx, func(from querier) error {
		head, version, err := readHead(ctx, from)
		if err != nil {
			return err
		}
		_, archived, err := readEnds(ctx, from)
		if err != nil {
			return err
		}
		return to.engine.write(ctx, func(t tx) error {
			if there, _, err := readHead(ctx, immediate{t}); err != nil {
				return err
			} else if there.GetSeq() > 0 {
				return fmt.Errorf("the destination already holds a log of %d records; copy into an empty one", there.GetSeq())
			}
			t.allowPauses()
			for _, each := range allTables() {
				err := copyTable(ctx, from, t, each, func(last []any) {
					if each == logTable {
						progress(last[0].(int64), head.GetSeq())
					}
				})
				if err != nil {
					return fmt.Errorf("copy %s: %w", each.name, err)
				}
			}
			t.exec("UPDATE head SET seq = $1, hash = $2, control_version = $3, archived_seq = $4, archived_hash = $5",
				head.GetSeq(), head.GetHash(), version, archived.GetSeq(), archived.GetHash())
			return nil
		})
	})
}

// allTables lists all but the head, the writers, the replicas and the schema's versions.
func allTables() []table {
	return []table{evidenceTable, actionsTable, keysTable, spendingTable, controlTable, bundlesTable, receiversTable, logTable}
}

func copyTable(ctx context.Context, from querier, to tx, t table, sent func(last []any)) error {
	var rows [][]any
	bytes := 0
	send := func() error {
		if to.insert(t, rows); len(rows) > 0 {
			sent(rows[len(rows)-1])
		}
		rows, bytes = nil, 0
		return to.flush(ctx)
	}
	into := make([]any, strings.Count(t.columns, ",")+1)
	err := from.query(ctx, fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", t.columns, t.name), nil, func(r row) error {
		values := make([]any, len(into))
		for i := range values {
			into[i] = &values[i]
		}
		if err := r.Scan(into...); err != nil {
			return err
		}
		for i, value := range values {
			switch value := value.(type) {
			case string:
				bytes += len(value)
			case []byte:
				bytes += len(value)
				values[i] = append([]byte{}, value...) // an empty one is not NULL
			}
		}
		if rows = append(rows, values); len(rows) < rowsAtOnce && bytes < pageBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}
