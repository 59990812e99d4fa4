package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
)

func (c *component) previewWrite(ctx context.Context, call kit.Call, args *postgresv1.Write) (preview *kit.Preview, err error) {
	err = c.reading(ctx, call, func(s *session) error {
		captured, err := s.capture(ctx, args)
		if err == nil {
			preview = captured.preview()
		}
		return err
	})
	return preview, err
}

func (s *session) capture(ctx context.Context, args *postgresv1.Write) (*capture, error) {
	w, err := s.prepareWrite(ctx, args)
	if err != nil {
		return nil, err
	}
	return w.capture(ctx)
}

func (c *capture) preview() *kit.Preview {
	before, after := c.states()
	verb := strings.ToUpper(c.operation[:1]) + c.operation[1:]
	p := &kit.Preview{
		Summary: fmt.Sprintf("%s %s in %s", verb, kit.Count(c.found.count, "row", "rows"), c.name()),
		Targets: []kit.Target{tableTarget(c.name())},
		Digest:  c.digest(), Before: before, After: after, Diff: c.diff(), Facts: c.facts(),
	}
	for _, cascade := range c.cascades {
		p.Targets = append(p.Targets, tableTarget(syntax.Name{Schema: cascade.GetSchema(), Name: cascade.GetTable()}))
	}
	if c.operation == deleting {
		p.Classes = []toolsv1.ApprovalClass{toolsv1.ApprovalClass_APPROVAL_CLASS_DELETE_DATA}
	}
	if lost := c.whyIrreversible(before); lost != "" {
		p.Irreversible, p.Summary = true, p.Summary+"; "+lost
	}
	p.Undoable = !p.Irreversible && c.found.count > 0
	before.Restorable, after.Restorable = p.Undoable, p.Undoable
	return p
}

func tableTarget(name syntax.Name) kit.Target {
	return kit.Target{Namespace: name.Schema, Kind: "table", Name: name.Name, ReadArgs: &postgresv1.Query{Sql: "SELECT * FROM " + name.SQL()}}
}

func (c *capture) whyIrreversible(before *postgresv1.WriteState) string {
	state := tool.Complete(before)
	hidden := slices.ContainsFunc(c.columns, func(each column) bool {
		return !c.shows(each.Name) && (c.operation == deleting || c.operation == updating && c.setting(each.Name) != nil)
	})
	switch {
	case c.found.count == 0:
		return ""
	case c.key == nil:
		return "the table has no key"
	case !c.whole:
		return "the rows are too many or too large to capture, or their keys change"
	case c.cascades != nil:
		return "it changes rows of other tables, which aren't captured"
	case hidden, c.session.Redactor.JSON(state) != state:
		return "the rows hold masked or secret values, which aren't captured"
	}
	return ""
}

func (c *capture) states() (before, after *postgresv1.WriteState) {
	before = &postgresv1.WriteState{Table: c.name().SQL(), Checked: c.checked}
	after = &postgresv1.WriteState{Table: before.GetTable(), Checked: c.checked}
	if !c.whole {
		before.Pending = c.found.count
		return before, after
	}
	for _, row := range c.rows {
		before.Rows = append(before.Rows, &postgresv1.Row{Key: row.key, Values: row.before.json()})
		after.Rows = append(after.Rows, &postgresv1.Row{Key: row.key, Values: row.after.json()})
	}
	return before, after
}

// digest covers each row whole, so a change to any of its columns voids an approval.
func (c *capture) digest() string {
	before, after := c.states()
	return hash(fmt.Sprint(c.OID), c.found.String(), c.expected.String(), tool.Complete(before), tool.Complete(after), tool.Complete(c.facts()), fmt.Sprint(c.triggers))
}

func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00")))) // no part holds a NUL
}

func (c *capture) facts() *postgresv1.WriteFacts {
	facts := &postgresv1.WriteFacts{
		Operation: c.operation, Schema: c.Schema, Table: c.Name, Rows: c.found.count, Cascades: c.cascades,
		Unfiltered: c.operation != inserting && !syntax.Has[*pg.ColumnRef](c.where),
	}
	for _, each := range c.columns {
		s := c.setting(each.Name)
		if s != nil && s.given {
			facts.Columns = append(facts.Columns, each.Name)
		}
		if s != nil && s.value == nil || s == nil && c.operation == updating && (each.Generated || c.rewrites(each.Name)) {
			facts.Unpredicted = append(facts.Unpredicted, each.Name)
		}
	}
	for _, each := range c.triggers {
		facts.Triggers = append(facts.Triggers, each.Name)
	}
	facts.Triggers = slices.Compact(facts.Triggers)
	return facts
}
