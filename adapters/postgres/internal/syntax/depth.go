package syntax

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"
	parser "github.com/wasilibs/go-pgquery"
)

// maxDepth is well within the parser's stack, which has no guard of its own.
const maxDepth = 400

// checkDepth bounds a tree's depth from its tokens, before anything recurses on it. Only
// brackets, operators and some keywords add a level, and the items of a list don't add up.
func checkDepth(sql string) error {
	if len(sql) <= maxDepth {
		return nil
	}
	scanned, err := parser.Scan(sql)
	if err != nil {
		return err
	}
	// chain counts what stacks up across commas, item what does so within one item, and inner its deepest bracket.
	type level struct{ chain, item, inner, deepest int }
	levels := []level{{}}
	for _, token := range scanned.GetTokens() {
		top := &levels[len(levels)-1]
		switch token.GetToken() {
		case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM, pg.Token_ASCII_46, pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE:
			levels = append(levels, level{})
			continue
		case pg.Token_ASCII_41, pg.Token_ASCII_93, pg.Token_END_P:
			if len(levels) > 1 {
				levels = levels[:len(levels)-1]
				outer := &levels[len(levels)-1]
				outer.inner, top = max(outer.inner, 1+top.chain+top.deepest), outer
			}
		case pg.Token_ASCII_44, pg.Token_WHEN:
			top.item, top.inner = 0, 0
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
			top.chain, top.item, top.inner = top.chain+1, 0, 0
		case pg.Token_AND, pg.Token_OR: // these make flat lists, but for BETWEEN, which counts itself
			top.item, top.inner = 0, 0
		case pg.Token_BETWEEN:
			top.chain++
		default:
			top.item++
		}
		if top.deepest = max(top.deepest, top.item+top.inner); len(levels)+top.chain+top.deepest > maxDepth {
			return fmt.Errorf("nests more than %d levels deep", maxDepth)
		}
	}
	return nil
}
