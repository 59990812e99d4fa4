package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

type writeResult struct {
	RowsAffected int64 `json:"rows_affected"`
	// Transaction lets Observe find rows whose keys it wasn't told.
	Transaction string `json:"transaction,omitempty"`
	// Keys are those that the database made up.
	Keys      []record `json:"keys,omitempty"`
	Returning *page    `json:"returning,omitempty"`
	// ReturningTruncated says that the statement returned more rows than fit.
	ReturningTruncated bool `json:"returning_truncated,omitzero"`
}

// applyWrite captures the rows again and runs the statement, on one snapshot. A row
// that someone changes in between fails it, and so does any that differs from the preview.
func (c *component) applyWrite(ctx context.Context, call kit.Call, args *postgresv1.Write, digest string) (any, error) {
	result := &writeResult{}
	return result, c.writing(ctx, call, func(s *session) error {
		captured, err := s.capture(ctx, args)
		switch {
		case err != nil:
			return changedIfUnfit(err)
		case captured.digest() != digest:
			return kit.StateChangedf("the rows are no longer as they were previewed, or the write role sees them differently")
		case captured.found.count == 0:
			return nil
		}
		if err := captured.execute(ctx, result); err != nil {
			return err
		}
		s.queue("SELECT pg_current_xact_id()::xid::text").QueryRow(func(row pgx.Row) error { return row.Scan(&result.Transaction) })
		if err := s.flush(ctx); err != nil {
			return err
		}
		return s.commit(ctx)
	})
}

func (c *capture) execute(ctx context.Context, result *writeResult) (err error) {
	ours := c.checked
	wantsKeys := c.whole && !c.knowsKeys()
	if wantsKeys {
		ours = slices.Concat(ours, c.key)
	}
	// The caller's list comes after ours, which ends with a constant so that it is never empty.
	theirs := len(ours) + 1
	*c.returning = append(syntax.Targets(append(c.own(ours), syntax.Null())...), *c.returning...)
	statement := c.bound
	if statement.sql, err = syntax.Write(c.tree); err != nil {
		return invalidSQL(err)
	}
	var returned tally
	keyBytes := 0
	result.RowsAffected, err = c.session.run(ctx, statement, func(fields []pgconn.FieldDescription) {
		if len(fields) > theirs {
			result.Returning = &page{room: c.session.MaxBytes / 4}
			result.Returning.begin(fields[theirs:], c.session.conn.TypeMap())
		}
	}, func(values [][]byte) error {
		returned.add(values[:len(c.checked)])
		if wantsKeys {
			key := recordOf(c.key, values[len(c.checked):])
			result.Keys, keyBytes = append(result.Keys, key), keyBytes+len(key.json().GetText())+1
		}
		if result.Returning != nil && !result.ReturningTruncated {
			result.ReturningTruncated = result.Returning.add(values[theirs:]) != nil
		}
		return nil
	})
	if keyBytes > c.session.MaxBytes/2 {
		result.Keys = nil // Observe finds the rows by their transaction
	}
	if err == nil && returned.String() != c.expected.String() {
		return kit.Rejectedf("the statement gave other rows than its preview, so it was rolled back; a trigger may alter or skip rows, or a join may match one twice")
	}
	return err
}
