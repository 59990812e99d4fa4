package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// undo returns the write that restores the captured rows, and its digest as things
// stand. It returns nothing where that write couldn't be made.
func (l *sighting) undo(ctx context.Context) (_ proto.Message, digest string) {
	if !l.before.GetRestorable() {
		return nil, ""
	}
	var restored []string
	for _, c := range l.columns {
		if !c.Generated && (l.operation == deleting || l.operation == updating && l.setting(c.Name) != nil) {
			restored = append(restored, c.Name)
		}
	}
	table, given, rows := l.name().SQL(), restored, l.keys
	var sql string
	switch l.operation {
	case inserting:
		sql = fmt.Sprintf("DELETE FROM %s AS t USING %s WHERE %s", table, givenRows(l.key), l.sameKey())
	case deleting:
		sql = fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", table, quotedList("", restored), joined(restored, ", ", l.givenValue), givenRows(given))
	case updating:
		given = slices.Concat(l.key, restored)
		settings := joined(restored, ", ", func(name string) string { return syntax.Quote(name) + " = " + l.givenValue(name) })
		sql = fmt.Sprintf("UPDATE %s AS t SET %s FROM %s WHERE %s", table, settings, givenRows(given), l.sameKey())
	}
	if l.operation != inserting {
		rows = nil
		for _, row := range l.before.GetRows() {
			var old record
			_ = json.Unmarshal([]byte(row.GetValues().GetText()), &old) // the preview encoded it
			rows = append(rows, old.only(given).json())
		}
	}
	args := &postgresv1.Write{Sql: sql, Params: []*toolsv1.JSON{listOf(rows)}, ExpectRows: new(uint32(len(rows)))} //nolint:gosec // at most mostCapturedRows
	captured, err := l.session.capture(ctx, args)
	if err != nil {
		return nil, ""
	}
	return args, captured.digest()
}
