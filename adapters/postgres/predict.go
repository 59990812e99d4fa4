package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	"github.com/interlock/interlock/internal/glob"
)

// fleeting functions give another value when the write runs than when it was previewed.
var fleeting = append(glob.Set{"now", "transaction_timestamp", "statement_timestamp", "age", "nextval", "current_setting", "pg_backend_pid"}, harmless...)

// unsteady reports whether an expression's value can't be known beforehand. One that
// it misses only makes the state digest move, and so refuses the write.
func (w *write) unsteady(expression proto.Message, column string) bool {
	temporal := column != "" && strings.Contains(w.column(column).Type, "time")
	return syntax.Any(expression, func(node proto.Message) bool {
		switch n := node.(type) {
		case *pg.SQLValueFunction:
			return true
		case *pg.FuncCall:
			name := syntax.NameOf(n.GetFuncname()).Name
			return fleeting.Match(name) || slices.ContainsFunc(w.session.options.AllowFunctions, func(pattern string) bool {
				_, function, _ := strings.Cut(pattern, ".")
				return glob.Match(function, name)
			})
		case *pg.A_Const:
			return temporal && strings.EqualFold(n.GetSval().GetSval(), "now")
		case *pg.ParamRef:
			return temporal && strings.EqualFold(string(w.bound.values[n.GetNumber()-1]), "now")
		}
		return false
	})
}

// yieldsUnsteady reports whether some query within a tree selects such a value.
func (w *write) yieldsUnsteady(tree proto.Message) bool {
	return syntax.Any(tree, func(node proto.Message) bool {
		query, _ := node.(*pg.SelectStmt)
		return slices.ContainsFunc(slices.Concat(query.GetTargetList(), query.GetValuesLists()), func(item *pg.Node) bool { return w.unsteady(item, "") })
	})
}

// predict works out one column's setting. fromUnsteady says that a column reference may lead to an unsteady value.
func (w *write) predict(name string, expression *pg.Node, fromUnsteady bool) setting {
	c, s := w.column(name), setting{column: name, given: expression != nil && expression.GetSetToDefault() == nil}
	unknown := false
	if !s.given {
		// A default is never evaluated if it calls anything, so no sequence moves.
		parsed, err := syntax.Parse("SELECT " + cmp.Or(c.Default, "NULL"))
		if err != nil || c.Identity || c.Generated {
			s.shown = "generated"
			return s
		}
		expression = parsed.GetSelectStmt().GetTargetList()[0].GetResTarget().GetVal()
		unknown = syntax.Has[*pg.FuncCall](expression)
	}
	switch {
	case unknown, w.unsteady(expression, name), fromUnsteady && syntax.Has[*pg.ColumnRef](expression):
		s.shown = syntax.Show(expression)
	case w.rewrites(name):
		s.shown = "set by a trigger"
	default:
		s.value = syntax.Cast(expression, w.types[name])
	}
	return s
}

func (w *write) readSettings() error {
	partial := func(item *pg.Node) bool {
		source := item.GetResTarget().GetVal().GetMultiAssignRef().GetSource()
		return len(item.GetResTarget().GetIndirection()) > 0 || source != nil && (source.GetRowExpr() == nil || syntax.Has[*pg.A_Star](source))
	}
	update, insert := w.tree.GetUpdateStmt(), w.tree.GetInsertStmt()
	if slices.ContainsFunc(slices.Concat(update.GetTargetList(), insert.GetCols()), partial) {
		return kit.Invalidf("sql: set each column as a whole and by itself, as in SET a = jsonb_set(a, ...), b = (SELECT ...)")
	}
	if insert != nil {
		w.readInsert(insert)
	}
	fromUnsteady := w.yieldsUnsteady(&pg.SelectStmt{WithClause: w.with, FromClause: w.from})
	for _, item := range update.GetTargetList() {
		value := item.GetResTarget().GetVal()
		if one := value.GetMultiAssignRef(); one != nil {
			value = one.GetSource().GetRowExpr().GetArgs()[one.GetColno()-1]
		}
		w.settings = append(w.settings, w.predict(item.GetResTarget().GetName(), value, fromUnsteady))
	}
	return nil
}

// readInsert makes source a query of the rows in which nothing unsteady is evaluated.
func (w *write) readInsert(insert *pg.InsertStmt) {
	var given []string
	for _, item := range insert.GetCols() {
		given = append(given, item.GetResTarget().GetName())
	}
	query := proto.CloneOf(insert.GetSelectStmt().GetSelectStmt())
	rows := cellsOf(query)
	for i := 0; insert.GetCols() == nil && query != nil && i < len(w.columns) && (rows == nil || i < len(rows[0])); i++ {
		given = append(given, w.columns[i].Name)
	}
	fromUnsteady := w.yieldsUnsteady(&pg.SelectStmt{WithClause: w.with, FromClause: query.GetFromClause(), Larg: query.GetLarg(), Rarg: query.GetRarg()}) ||
		w.yieldsUnsteady(query.GetWithClause()) || rows == nil && w.yieldsUnsteady(query)
	aliases := make([]string, len(given))
	for _, c := range w.columns {
		position := slices.Index(given, c.Name)
		if position < 0 {
			w.settings = append(w.settings, w.predict(c.Name, nil, false))
			continue
		}
		aliases[position] = fmt.Sprint("c", position)
		whole := w.predict(c.Name, syntax.Column("given", aliases[position]), fromUnsteady && rows == nil)
		for _, row := range rows {
			cell := w.predict(c.Name, *row[position], fromUnsteady)
			if cell.value == nil {
				whole.value, whole.shown, *row[position] = nil, cell.shown, syntax.Cast(syntax.Null(), w.types[c.Name])
			} else if query.GetValuesLists() != nil || !syntax.Has[*pg.ColumnRef](*row[position]) { // or GROUP BY might not know it again
				*row[position] = cell.value
			}
		}
		if c.Identity && insert.GetOverride() == pg.OverridingKind_OVERRIDING_USER_VALUE {
			whole.value, whole.shown = nil, "generated"
		}
		w.settings = append(w.settings, whole)
	}
	if query != nil {
		w.source = syntax.Subquery(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}, "given", aliases...)
	}
}

// cellsOf returns where each row has each column's expression, or nil if a star or a UNION hides that.
func cellsOf(query *pg.SelectStmt) (rows [][]**pg.Node) {
	var selected []**pg.Node
	for _, item := range query.GetTargetList() {
		selected = append(selected, &item.GetResTarget().Val)
	}
	if selected != nil {
		rows = append(rows, selected)
	}
	for _, list := range query.GetValuesLists() {
		items := list.GetList().GetItems()
		row := make([]**pg.Node, len(items))
		for i := range items {
			row[i] = &items[i]
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		if slices.ContainsFunc(row, func(cell **pg.Node) bool {
			path := slices.Concat((*cell).GetColumnRef().GetFields(), (*cell).GetAIndirection().GetIndirection())
			return len(path) > 0 && path[len(path)-1].GetAStar() != nil
		}) {
			return nil
		}
	}
	return rows
}

// setting returns nil for a column that an UPDATE leaves alone.
func (w *write) setting(column string) *setting {
	if i := slices.IndexFunc(w.settings, func(s setting) bool { return s.column == column }); i >= 0 {
		return &w.settings[i]
	}
	return nil
}

// foresees reports whether a column's value after the write is known beforehand.
func (w *write) foresees(c column) bool {
	if s := w.setting(c.Name); s != nil {
		return s.value != nil && w.shows(c.Name)
	}
	untouched := !c.Generated && (!w.hasRewriter() || slices.Contains(w.key, c.Name))
	return w.shows(c.Name) && (w.operation == deleting || untouched)
}
