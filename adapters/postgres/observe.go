package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/glob"
)

// sighting is a look at the rows of a write that was dispatched.
type sighting struct {
	*write
	before *postgresv1.WriteState
	// result is empty where Apply's answer was lost.
	result struct {
		Transaction string   `json:"transaction"`
		Keys        []record `json:"keys"`
	}
	// keys are those of the rows, once they are known.
	keys []*toolsv1.JSON
}

func (c *component) observeWrite(ctx context.Context, call kit.Call, args *postgresv1.Write, trail kit.Trail) (*kit.Observation, error) {
	look, seen := &sighting{before: &postgresv1.WriteState{}}, &kit.Observation{}
	if err := trail.DecodeBefore(look.before); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(trail.Result, &look.result)            // there may be none
	call.Scope, call.ReadScope = glob.Set{"*"}, glob.Set{"*"} // the gate observes for itself
	return seen, c.reading(ctx, call, func(s *session) (err error) {
		if look.write, err = s.prepareWrite(ctx, args); err != nil {
			return err
		}
		state := &postgresv1.WriteState{Table: look.name().SQL(), Checked: look.before.GetChecked(), Restorable: look.before.GetRestorable()}
		if seen.State = state; look.before.GetPending() > 0 {
			state.Pending, err = look.pending(ctx)
			return err
		}
		if state.Rows, err = look.rows(ctx); err == nil && len(look.keys) > 0 {
			seen.Undo, seen.UndoDigest = look.undo(ctx)
		}
		return err
	})
}

// pending counts where rows weren't captured: those that a DELETE left, or else those that its transaction didn't write.
func (l *sighting) pending(ctx context.Context) (int64, error) {
	if l.operation == deleting {
		query, err := l.matching()
		if err != nil {
			return 0, err
		}
		query.sql = "SELECT count(*) FROM (" + query.sql + ") AS matching"
		return l.session.count(ctx, query)
	}
	written, err := l.session.count(ctx, l.writtenByIt("count(*)"))
	return max(l.before.GetPending()-written, 0), err
}

// writtenByIt reads the whole table. With no transaction known, it finds nothing.
func (l *sighting) writtenByIt(list string) command {
	var transaction []byte
	if l.result.Transaction != "" {
		transaction = []byte(l.result.Transaction)
	}
	return command{sql: fmt.Sprintf("SELECT %s FROM %s WHERE xmin = $1::xid", list, l.name().SQL()), values: [][]byte{transaction}}
}

func (l *sighting) rows(ctx context.Context) (rows []*postgresv1.Row, err error) {
	madeUp := len(l.before.GetRows()) > 0 && l.before.GetRows()[0].GetKey() == nil
	switch {
	case len(l.before.GetRows()) == 0:
		return nil, nil
	case !madeUp:
		for _, row := range l.before.GetRows() {
			l.keys = append(l.keys, row.GetKey())
		}
	case l.result.Keys == nil:
		_, err = l.session.run(ctx, l.writtenByIt(quotedList("", l.key)), nil, func(values [][]byte) error {
			l.keys = append(l.keys, recordOf(l.key, values).json())
			return nil
		})
	default:
		for _, key := range l.result.Keys {
			l.keys = append(l.keys, key.json())
		}
	}
	if err != nil {
		return nil, err
	}
	found, err := l.session.rowsByKey(ctx, l.target, l.keys, l.before.GetChecked())
	for _, key := range l.keys {
		row := &postgresv1.Row{Key: key, Values: found[key.GetText()].json()}
		if rows = append(rows, row); madeUp {
			row.Key = nil
		}
	}
	if madeUp {
		sortBy(rows, func(row *postgresv1.Row) string { return row.GetValues().GetText() })
	}
	return rows, err
}

// rowsByKey returns some columns of the rows that exist, by their keys' JSON.
func (s *session) rowsByKey(ctx context.Context, t *target, keys []*toolsv1.JSON, columns []string) (map[string]record, error) {
	if t.key == nil || slices.ContainsFunc(columns, func(name string) bool { return t.column(name) == nil || !t.shows(name) }) {
		return nil, kit.Rejectedf("the columns or the key of %s have changed", t.name())
	}
	found := map[string]record{}
	query := command{
		sql:    fmt.Sprintf("SELECT %s FROM %s AS t, %s WHERE %s", quotedList("t", slices.Concat(t.key, columns)), t.name().SQL(), givenRows(t.key), t.sameKey()),
		values: [][]byte{[]byte(listOf(keys).GetText())},
	}
	_, err := s.run(ctx, query, nil, func(values [][]byte) error {
		found[recordOf(t.key, values).json().GetText()] = recordOf(columns, values[len(t.key):])
		return nil
	})
	return found, err
}

// givenRows is the rows of the parameter $1, as v. Their values are text.
func givenRows(columns []string) string {
	return "json_to_recordset($1) AS v (" + joined(columns, ", ", func(name string) string { return syntax.Quote(name) + " text" }) + ")"
}

func (t *target) givenValue(column string) string {
	return syntax.Quote("v", column) + "::" + t.column(column).Type
}

func (t *target) sameKey() string {
	return joined(t.key, " AND ", func(name string) string { return syntax.Quote("t", name) + " = " + t.givenValue(name) })
}

func quotedList(alias string, columns []string) string {
	return joined(columns, ", ", func(name string) string { return syntax.Quote(alias, name) })
}

func joined[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

func listOf(items []*toolsv1.JSON) *toolsv1.JSON {
	return &toolsv1.JSON{Text: "[" + joined(items, ",", (*toolsv1.JSON).GetText) + "]"}
}
