// Package syntax reads and writes SQL with PostgreSQL's own parser. It knows no database.
package syntax

import (
	"errors"
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	parser "github.com/wasilibs/go-pgquery"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Statement is one statement of SQL.
type Statement struct {
	*pg.Node
	// Text is as it was written, without its semicolon.
	Text string
}

// Warm compiles the parser, which takes about a second.
func Warm() { _, _ = parser.Parse("SELECT") }

// Parse reads exactly one statement.
func Parse(sql string) (Statement, error) {
	sql = strings.TrimPrefix(sql, "\ufeff")
	if strings.ContainsRune(sql, 0) { // the parser would stop there
		return Statement{}, errors.New("holds a NUL character")
	}
	if err := checkDepth(sql); err != nil {
		return Statement{}, err
	}
	tree, err := parser.Parse(sql)
	if err != nil {
		return Statement{}, err
	}
	if len(tree.GetStmts()) != 1 {
		return Statement{}, fmt.Errorf("must be one statement, not %d", len(tree.GetStmts()))
	}
	one := tree.GetStmts()[0]
	if sql = sql[one.GetStmtLocation():]; one.GetStmtLen() > 0 {
		sql = sql[:one.GetStmtLen()]
	}
	return Statement{one.GetStmt(), sql}, nil
}

// Write gives a tree's SQL, and proves that the text means that very tree.
func Write(tree *pg.Node) (string, error) {
	text, err := deparse(tree)
	if err != nil {
		return "", err
	}
	again, err := Parse(text)
	if err != nil || !proto.Equal(withoutPlaces(again.Node), withoutPlaces(proto.CloneOf(tree))) {
		return "", errors.New("has a form that can't be rewritten faithfully; write it more plainly")
	}
	return text, nil
}

// Show gives an expression's SQL, for people to read.
func Show(expression *pg.Node) string {
	text, _ := deparse(Select(&pg.SelectStmt{TargetList: Targets(expression)})) // it is only shown
	return strings.TrimPrefix(text, "SELECT ")
}

func deparse(tree *pg.Node) (string, error) {
	return parser.Deparse(&pg.ParseResult{Version: treeVersion, Stmts: []*pg.RawStmt{{Stmt: tree}}})
}

const treeVersion = 170007

func withoutPlaces(tree *pg.Node) *pg.Node {
	Walk(tree, func(node proto.Message) bool {
		m := node.ProtoReflect()
		for _, name := range []protoreflect.Name{"location", "name_location"} {
			if field := m.Descriptor().Fields().ByName(name); field != nil {
				m.Clear(field)
			}
		}
		return true
	})
	return tree
}

// Walk visits a tree from the top, in a fixed order, and goes below a node if visit says so.
func Walk(node proto.Message, visit func(proto.Message) bool) {
	if node.ProtoReflect().IsValid() && visit(node) {
		eachChild(node, func(child proto.Message) { Walk(child, visit) })
	}
}

func eachChild(node proto.Message, visit func(proto.Message)) {
	m := node.ProtoReflect()
	if _, wrapper := node.(*pg.Node); wrapper { // which has hundreds of fields
		if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
			visit(m.Get(field).Message().Interface())
		}
		return
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.Message() == nil || !m.Has(field):
		case field.IsList():
			for list, j := m.Get(field).List(), 0; j < list.Len(); j++ {
				visit(list.Get(j).Message().Interface())
			}
		default:
			visit(m.Get(field).Message().Interface())
		}
	}
}

// Any reports whether some node of a tree passes a test.
func Any(tree proto.Message, test func(proto.Message) bool) (found bool) {
	Walk(tree, func(node proto.Message) bool {
		found = found || test(node)
		return !found
	})
	return found
}

// Has reports whether a tree holds a node of some type.
func Has[T proto.Message](tree proto.Message) bool {
	return Any(tree, func(node proto.Message) bool { _, is := node.(T); return is })
}
