package syntax

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// Mentions is all that a statement names which the server will look up.
type Mentions struct {
	// Tables leaves out the names that a WITH gives.
	Tables    []*pg.RangeVar
	Functions []Name
	// Fields may be functions too: x.f calls f(x) where x has no column f.
	Fields           []string
	Operators, Types []string
	// Writes counts the statements in it that change or lock rows, or make a table.
	Writes int
}

// Survey finds the mentions in a tree.
func Survey(tree proto.Message) *Mentions {
	m := &Mentions{}
	m.survey(tree, nil)
	return m
}

// survey follows the server's rules for which WITH names are visible where.
func (m *Mentions) survey(node proto.Message, visible []string) {
	var target *pg.RangeVar // a WITH name never stands for the table that is changed
	switch n := node.(type) {
	case *pg.RangeVar:
		if n.GetSchemaname() != "" || !slices.Contains(visible, n.GetRelname()) {
			m.Tables = append(m.Tables, n)
		}
	case *pg.FuncCall:
		m.Functions = append(m.Functions, NameOf(n.GetFuncname()))
	case *pg.ColumnRef:
		m.Fields = append(m.Fields, Names(n.GetFields()[1:])...)
	case *pg.A_Indirection:
		m.Fields = append(m.Fields, Names(n.GetIndirection())...)
	case *pg.A_Expr:
		m.Operators = append(m.Operators, NameOf(n.GetName()).Name)
	case *pg.SubLink:
		m.Operators = append(m.Operators, NameOf(n.GetOperName()).Name)
	case *pg.SortBy:
		m.Operators = append(m.Operators, NameOf(n.GetUseOp()).Name)
	case *pg.TypeName:
		m.Types = append(m.Types, NameOf(n.GetNames()).Name)
	case *pg.IntoClause, *pg.LockingClause:
		m.Writes++
	case *pg.InsertStmt, *pg.UpdateStmt, *pg.DeleteStmt, *pg.MergeStmt:
		m.Writes++
		target = n.(interface{ GetRelation() *pg.RangeVar }).GetRelation()
		m.Tables = append(m.Tables, target)
	}
	var with *pg.WithClause
	if statement, ok := node.(interface{ GetWithClause() *pg.WithClause }); ok {
		if _, wrapper := node.(*pg.Node); !wrapper {
			with = statement.GetWithClause()
		}
	}
	outer := len(visible)
	for _, entry := range with.GetCtes() {
		visible = append(slices.Clip(visible), entry.GetCommonTableExpr().GetCtename())
	}
	for i, entry := range with.GetCtes() {
		if with.GetRecursive() {
			i = len(with.GetCtes())
		}
		m.survey(entry, visible[:outer+i])
	}
	eachChild(node, func(child proto.Message) {
		if child != proto.Message(with) && child != proto.Message(target) {
			m.survey(child, visible)
		}
	})
}
