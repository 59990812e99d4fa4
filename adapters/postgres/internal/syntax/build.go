package syntax

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Quote joins the parts of a name, each quoted. An empty one is left out.
func Quote(parts ...string) string {
	var quoted []string
	for _, part := range parts {
		if part != "" {
			quoted = append(quoted, `"`+strings.ReplaceAll(part, `"`, `""`)+`"`)
		}
	}
	return strings.Join(quoted, ".")
}

// Select wraps a statement as the parser would give it.
func Select(s *pg.SelectStmt) *pg.Node {
	s.Op, s.LimitOption = pg.SetOperation_SETOP_NONE, pg.LimitOption_LIMIT_OPTION_DEFAULT
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: s}}
}

// Targets makes a select list.
func Targets(values ...*pg.Node) (list []*pg.Node) {
	for _, value := range values {
		list = append(list, pg.MakeResTargetNodeWithVal(value, 0))
	}
	return list
}

// Column refers to a column.
func Column(path ...string) *pg.Node { return pg.MakeColumnRefNode(names(path), 0) }

// Null is the constant.
func Null() *pg.Node { return &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}} }

// Cast gives a value a type.
func Cast(value *pg.Node, to *pg.TypeName) *pg.Node {
	return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: value, TypeName: to}}}
}

// Subquery is a query in FROM.
func Subquery(query *pg.Node, alias string, columns ...string) *pg.Node {
	return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: query, Alias: &pg.Alias{Aliasname: alias, Colnames: names(columns)}}}}
}

// Exists tests a query for rows.
func Exists(query *pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_SubLink{SubLink: &pg.SubLink{SubLinkType: pg.SubLinkType_EXISTS_SUBLINK, Subselect: query}}}
}

// Table wraps a table for FROM.
func Table(table *pg.RangeVar) *pg.Node { return &pg.Node{Node: &pg.Node_RangeVar{RangeVar: table}} }

func names(texts []string) (nodes []*pg.Node) {
	for _, text := range texts {
		nodes = append(nodes, pg.MakeStrNode(text))
	}
	return nodes
}

// Names gives the parts of a dotted name. A star or a subscript is "".
func Names(nodes []*pg.Node) (texts []string) {
	for _, node := range nodes {
		texts = append(texts, node.GetString_().GetSval())
	}
	return texts
}

// Name is a name that may have a schema.
type Name struct{ Schema, Name string }

// NameOf takes the last two parts of a dotted name.
func NameOf(nodes []*pg.Node) Name {
	parts := append([]string{"", ""}, Names(nodes)...)
	return Name{parts[len(parts)-2], parts[len(parts)-1]}
}

// TableName is a table's name as it was written.
func TableName(table *pg.RangeVar) Name { return Name{table.GetSchemaname(), table.GetRelname()} }

// SQL quotes the name.
func (n Name) SQL() string { return Quote(n.Schema, n.Name) }

// String is for people.
func (n Name) String() string { return strings.TrimPrefix(n.Schema+"."+n.Name, ".") }
