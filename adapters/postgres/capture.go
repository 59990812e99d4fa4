package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/redact"
)

// A capture must fit in the arguments of its undo.
const mostCapturedRows, mostCapturedBytes = 1000, 512 << 10

// record is a row's values in the server's text form, by column. Nil is NULL.
type record map[string]*string

func recordOf(columns []string, values [][]byte) record {
	r := make(record, len(columns))
	for i, name := range columns {
		if r[name] = nil; values[i] != nil {
			r[name] = new(string(values[i]))
		}
	}
	return r
}

func (r record) only(columns []string) record {
	part := maps.Clone(r)
	maps.DeleteFunc(part, func(name string, _ *string) bool { return !slices.Contains(columns, name) })
	return part
}

// json is null for no record.
func (r record) json() *toolsv1.JSON {
	if r == nil {
		return &toolsv1.JSON{}
	}
	text, _ := kit.Encode(r) // strings always encode
	return &toolsv1.JSON{Text: string(text)}
}

// tally sums up rows, whatever their order and in constant memory.
type tally struct {
	count int64
	sum   [4]uint64
	input []byte
}

func (t *tally) add(values [][]byte) {
	t.input = t.input[:0]
	for _, value := range values {
		if t.input = append(t.input, 0); value != nil { // text holds no NUL
			t.input = append(append(t.input, 1), value...)
		}
	}
	hash := sha256.Sum256(t.input)
	for i := range t.sum {
		t.sum[i] += binary.LittleEndian.Uint64(hash[8*i:])
	}
	t.count++
}

func (t *tally) String() string { return fmt.Sprintf("%d:%x", t.count, t.sum) }

// changedRow has no before for an INSERT, and no after for a DELETE. after has only what is foreseen.
type changedRow struct {
	before, after record
	key           *toolsv1.JSON
}

// capture is what a write would do, found by reading alone.
type capture struct {
	*write
	// checked are the columns that are foreseen.
	checked []string
	// found sums up the rows as they are, and expected their checked columns as the write will return them.
	found, expected tally
	// rows are the first few only, unless whole.
	rows     []changedRow
	whole    bool
	cascades []*postgresv1.Cascade
}

// matching selects from the rows that the statement is for.
func (w *write) matching(values ...*pg.Node) (command, error) {
	query := &pg.SelectStmt{TargetList: syntax.Targets(values...), WithClause: w.with, FromClause: slices.Concat([]*pg.Node{syntax.Table(w.named)}, w.from), WhereClause: w.where}
	switch {
	case w.operation == inserting:
		query.FromClause = slices.DeleteFunc([]*pg.Node{w.source}, func(n *pg.Node) bool { return n == nil })
	case w.operation == deleting && w.from != nil: // a row that joins twice is deleted once
		query.FromClause, query.WhereClause = query.FromClause[:1], syntax.Exists(syntax.Select(&pg.SelectStmt{FromClause: w.from, WhereClause: w.where}))
	}
	c, err := w.bound, error(nil)
	c.sql, err = syntax.Write(syntax.Select(query))
	return c, invalidSQL(err)
}

func (w *write) own(columns []string) (references []*pg.Node) {
	for _, name := range columns {
		references = append(references, syntax.Column(aliasOf(w.named), name))
	}
	return references
}

func (w *write) capture(ctx context.Context) (*capture, error) {
	c := &capture{write: w}
	var old []string
	var next []*pg.Node
	for _, each := range w.columns {
		if w.operation != inserting && w.shows(each.Name) {
			old = append(old, each.Name)
		}
		if w.foresees(each) {
			value := syntax.Column(aliasOf(w.named), each.Name)
			if s := w.setting(each.Name); s != nil {
				value = s.value
			}
			c.checked, next = append(c.checked, each.Name), append(next, value)
		}
	}
	query, err := w.matching(append(w.own(old), next...)...)
	if err != nil {
		return nil, err
	}
	room := mostCapturedBytes
	_, err = w.session.run(ctx, query, nil, func(values [][]byte) error {
		before, after := values[:len(old)], values[len(old):]
		c.found.add(before)
		c.expected.add(after)
		if err := c.checkWritesNoMark(old, before, after); err != nil {
			return err
		}
		if room -= max(size(before), size(after)); room >= 0 && len(c.rows) < mostCapturedRows {
			c.keep(recordOf(old, before), recordOf(c.checked, after))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if want := w.args.ExpectRows; want != nil && int64(*want) != c.found.count {
		return nil, unfitf("the statement would touch %s, not the %d of expect_rows", kit.Count(c.found.count, "row", "rows"), *want)
	}
	if err := c.settle(ctx); err != nil {
		return nil, err
	}
	return c, c.findCascades(ctx)
}

// checkWritesNoMark keeps what a caller read from being written back over the real value.
func (c *capture) checkWritesNoMark(old []string, before, after [][]byte) error {
	for i, value := range after {
		if strings.Contains(string(value), redact.Mark) {
			if at := slices.Index(old, c.checked[i]); at < 0 || !strings.Contains(string(before[at]), redact.Mark) {
				return kit.Rejectedf("the statement would write the mark %s into %s", redact.Mark, c.checked[i])
			}
		}
	}
	return nil
}

func (c *capture) keep(before, after record) {
	row := changedRow{before, after, before.only(c.key).json()}
	switch c.operation {
	case deleting:
		row.after = nil
	case inserting:
		if row.before, row.key = nil, (&toolsv1.JSON{}); c.knowsKeys() {
			row.key = after.only(c.key).json()
		}
	}
	c.rows = append(c.rows, row)
}

func (c *capture) knowsKeys() bool {
	return !slices.ContainsFunc(c.key, func(name string) bool { return !slices.Contains(c.checked, name) })
}

// settle puts the rows in order, and decides whether they can be found again by their keys.
func (c *capture) settle(ctx context.Context) error {
	bytes := 0
	keys := make([]*toolsv1.JSON, len(c.rows))
	for i, row := range c.rows {
		bytes, keys[i] = bytes+len(row.before.json().GetText()), row.key
	}
	movesKey := c.operation == updating && slices.ContainsFunc(c.key, func(name string) bool { return c.setting(name) != nil })
	c.whole = c.found.count == 0 || int64(len(c.rows)) == c.found.count && c.key != nil && !movesKey && bytes <= mostCapturedBytes
	if !c.whole || c.found.count == 0 {
		return nil
	}
	sortBy(c.rows, func(row changedRow) string { return row.key.GetText() + row.after.json().GetText() })
	if !c.knowsKeys() {
		return nil
	}
	for i := 1; i < len(c.rows); i++ {
		if key := c.rows[i].key.GetText(); key == c.rows[i-1].key.GetText() {
			return kit.Rejectedf("the statement gives the row %s more than once", key)
		}
	}
	if c.operation != inserting {
		return nil
	}
	taken, err := c.session.rowsByKey(ctx, c.target, keys, c.key)
	for _, key := range slices.Sorted(maps.Keys(taken)) {
		return unfitf("%s has a row %s already", c.name(), key)
	}
	return err
}

// sortBy puts shorter texts first, so that numbers come in their order.
func sortBy[T any](items []T, text func(T) string) {
	type keyed struct {
		text string
		item T
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		text := text(item)
		length := strings.IndexByte(text, '}')
		all[i] = keyed{fmt.Sprintf("%09d%s", length+1, text), item}
	}
	slices.SortFunc(all, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
	for i := range all {
		items[i] = all[i].item
	}
}
