package postgres

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

// write is an INSERT, UPDATE or DELETE that has passed its checks, taken apart.
type write struct {
	*target
	session *session
	args    *postgresv1.Write
	// bound has the parameters, which suit each statement that is made from this one.
	bound command

	tree      *pg.Node
	operation string
	named     *pg.RangeVar
	with      *pg.WithClause
	from      []*pg.Node
	where     *pg.Node
	returning *[]*pg.Node

	// settings are the columns that get a value. An INSERT has them all, and its rows in source.
	settings []setting
	source   *pg.Node
}

// setting is what a column is set to.
type setting struct {
	column string
	// value is nil where it can't be known beforehand. shown then says where it will come from.
	value *pg.Node
	shown string
	// given means that the statement names the column.
	given bool
}

func takeApart(tree *pg.Node) (*write, error) {
	w := &write{tree: tree}
	switch n := tree.GetNode().(type) {
	case *pg.Node_InsertStmt:
		s := n.InsertStmt
		if s.GetOnConflictClause() != nil {
			return nil, kit.Invalidf("sql: the rows of ON CONFLICT can't be shown beforehand; send an UPDATE, or an INSERT ... SELECT ... WHERE NOT EXISTS")
		}
		w.operation, w.named, w.with, w.returning = inserting, s.GetRelation(), s.GetWithClause(), &s.ReturningList
	case *pg.Node_UpdateStmt:
		s := n.UpdateStmt
		w.operation, w.named, w.with, w.returning, w.from, w.where = updating, s.GetRelation(), s.GetWithClause(), &s.ReturningList, s.GetFromClause(), s.GetWhereClause()
	case *pg.Node_DeleteStmt:
		s := n.DeleteStmt
		w.operation, w.named, w.with, w.returning, w.from, w.where = deleting, s.GetRelation(), s.GetWithClause(), &s.ReturningList, s.GetUsingClause(), s.GetWhereClause()
	default:
		return nil, kit.Invalidf("sql: must be an INSERT, UPDATE or DELETE; use postgres_query to read, and postgres_ddl for the schema")
	}
	return w, nil
}

// prepareWrite is the judgement of a write. It runs nothing.
func (s *session) prepareWrite(ctx context.Context, args *postgresv1.Write) (*write, error) {
	statement, err := parse(args.GetSql())
	if err != nil {
		return nil, err
	}
	w, err := takeApart(statement.Node)
	if err != nil {
		return nil, err
	}
	mentions := syntax.Survey(w.tree)
	if mentions.Writes > 1 || syntax.Has[*pg.CurrentOfExpr](w.tree) {
		return nil, kit.Invalidf("sql: must change one table, with no write inside WITH, no FOR UPDATE and no CURRENT OF")
	}
	// All of it must be readable, since the preview and its errors show it.
	in, err := s.inspect(ctx, mentions, s.ReadScope, true)
	if err != nil {
		return nil, err
	}
	w.session, w.args = s, args
	if w.target, err = s.target(ctx, in.table(w.named), w.operation); err != nil {
		return nil, err
	} else if !s.Scope.Match(w.Schema) {
		return nil, outside(w.Schema, s.Scope)
	}
	if err := w.checkMasks(in, mentions); err != nil {
		return nil, err
	}
	if statement.Text, err = syntax.Write(w.tree); err != nil {
		return nil, invalidSQL(err)
	}
	if w.bound, err = s.bind(ctx, statement.Text, args.GetParams(), true); err != nil {
		return nil, err
	}
	if err := w.readSettings(); err != nil {
		return nil, err
	}
	for _, each := range w.settings {
		if each.given && slices.Contains(w.masked, each.column) {
			return nil, kit.Rejectedf("the column %s is masked, so it can't be changed", each.column)
		}
	}
	return w, nil
}

func (w *write) checkMasks(in *inspection, mentions *syntax.Mentions) error {
	returnsAll := slices.ContainsFunc(*w.returning, func(item *pg.Node) bool { return syntax.Has[*pg.A_Star](item) })
	// Since PostgreSQL 18, old and new in RETURNING are the table too.
	for _, as := range []*pg.RangeVar{w.named, {Relname: "old"}, {Relname: "new"}} {
		if w.reachesMasked(w.tree, as) || len(w.masked) > 0 && returnsAll {
			return kit.Rejectedf("%s has masked columns, so a write can't use them, a * or its whole row", w.name())
		}
	}
	_, err := in.mask(w.tree, mentions, w.named)
	return err
}
