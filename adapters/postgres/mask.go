package postgres

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	"github.com/interlock/interlock/internal/redact"
)

// mask puts, in the place of each table with masked columns, a query that has the
// mark there. So no alias, expression, filter or order ever meets the real value.
// It leaves out the table that a write changes, and reports whether it replaced any.
func (in *inspection) mask(tree *pg.Node, mentions *syntax.Mentions, changed *pg.RangeVar) (masked bool, err error) {
	left := map[*pg.RangeVar]bool{}
	unaliased := map[syntax.Name]bool{}
	for _, name := range mentions.Tables {
		if t := in.table(name); name != changed && len(t.masked) > 0 {
			left[name], masked = true, true
			unaliased[t.name()] = unaliased[t.name()] || name.GetAlias() == nil
		}
	}
	if !masked {
		return false, nil
	}
	syntax.Walk(tree, func(node proto.Message) bool {
		switch n := node.(type) {
		case *pg.RangeTableSample:
			return !left[n.GetRelation().GetRangeVar()] // a query can't be sampled
		case *pg.ColumnRef: // nor named with a schema
			if path := syntax.Names(n.GetFields()); len(path) == 3 && unaliased[syntax.Name{Schema: path[0], Name: path[1]}] {
				n.Fields = n.GetFields()[1:]
			}
		case *pg.Node:
			if name := n.GetRangeVar(); left[name] {
				delete(left, name)
				var query *pg.Node
				if query, err = in.table(name).maskedQuery(name.GetInh()); err != nil {
					left[name] = true
					return false
				}
				n.Node = syntax.Subquery(query, aliasOf(name), syntax.Names(name.GetAlias().GetColnames())...).GetNode()
				return false
			}
		}
		return true
	})
	for name := range left {
		return false, kit.Rejectedf("%s has masked columns, and can't be used in this way", syntax.TableName(name))
	}
	return true, nil
}

func aliasOf(name *pg.RangeVar) string {
	return cmp.Or(name.GetAlias().GetAliasname(), name.GetRelname())
}

func (t *table) maskedQuery(withChildren bool) (*pg.Node, error) {
	var list []string
	for _, c := range t.columns {
		if slices.Contains(t.masked, c.Name) {
			list = append(list, "'"+redact.Mark+"'::text AS "+syntax.Quote(c.Name))
		} else if c.Readable {
			list = append(list, syntax.Quote(c.Name))
		}
	}
	from := " FROM ONLY "
	if withChildren {
		from = " FROM "
	}
	query, err := syntax.Parse("SELECT " + strings.Join(list, ", ") + from + t.name().SQL())
	return query.Node, err
}

// checkViewShowsNoMasked is needed because the server expands a view by itself, over the real table.
func (in *inspection) checkViewShowsNoMasked(view *table, query syntax.Statement) error {
	for _, name := range syntax.Survey(query.Node).Tables {
		if t := in.table(name); t.reachesMasked(query.Node, name) {
			return kit.Rejectedf("the view %s uses a masked column of %s; query that table instead", view.name(), t.name())
		}
	}
	return nil
}

// reachesMasked reports whether a tree may use a masked column of a table that it has under some name.
func (t *table) reachesMasked(tree proto.Message, as *pg.RangeVar) bool {
	if len(t.masked) == 0 {
		return false
	}
	alias := aliasOf(as)
	// A join with an alias has the table's columns too, and may rename them.
	renames := len(as.GetAlias().GetColnames()) > 0 || syntax.Any(tree, func(node proto.Message) bool {
		join, _ := node.(*pg.JoinExpr)
		return join.GetAlias() != nil || join.GetIsNatural() || slices.ContainsFunc(syntax.Names(join.GetUsingClause()), func(name string) bool { return slices.Contains(t.masked, name) })
	})
	return renames || syntax.Any(tree, func(node proto.Message) bool {
		ref, ok := node.(*pg.ColumnRef)
		if !ok {
			return false
		}
		path := syntax.Names(ref.GetFields())
		last := path[len(path)-1]
		ofTable := len(path) > 1 && path[len(path)-2] == alias
		// The whole row is t, t.*, or t.f for a function f.
		return slices.Contains(t.masked, last) || (last == alias || ofTable) && t.column(last) == nil
	})
}
