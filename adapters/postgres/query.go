package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/postgres/internal/syntax"
	postgresv1 "github.com/interlock/interlock/gen/interlock/tools/postgres/v1"
)

func parse(sql string) (syntax.Statement, error) {
	statement, err := syntax.Parse(sql)
	return statement, invalidSQL(err)
}

func invalidSQL(err error) error {
	if err != nil {
		return kit.Invalidf("sql: %v", err)
	}
	return nil
}

func (c *component) query(ctx context.Context, call kit.Call, args *postgresv1.Query) (result kit.Result, err error) {
	err = c.reading(ctx, call, func(s *session) (err error) {
		if result, err = s.recall(ctx, args); !errors.Is(err, errForgotten) {
			return err
		}
		statement, err := parse(args.GetSql())
		if err != nil {
			return err
		}
		command, masked, err := s.prepareRead(ctx, statement, args)
		if err != nil {
			return err
		}
		if statement.GetSelectStmt() != nil {
			result, err = s.paged(ctx, command, args.GetCursor())
		} else {
			result.Value, result.Truncated, err = s.firstRows(ctx, command)
		}
		result.Redacted = masked
		return err
	})
	return result, err
}

// prepareRead is the judgement of a Read.
func (s *session) prepareRead(ctx context.Context, statement syntax.Statement, args *postgresv1.Query) (c command, masked bool, _ error) {
	mentions, shows := syntax.Survey(statement.Node), statement.GetVariableShowStmt() != nil
	switch selects := statement.GetSelectStmt() != nil || statement.GetExplainStmt().GetQuery().GetSelectStmt() != nil; {
	case !selects && !shows || mentions.Writes > 0:
		return c, false, kit.Invalidf("sql: a Read is a SELECT, the EXPLAIN of one, or SHOW, and can't change or lock rows; use postgres_write or postgres_ddl")
	case shows && !s.Scope.Match(catalogSchema):
		return c, false, outside(catalogSchema, s.Scope)
	}
	in, err := s.inspect(ctx, mentions, s.Scope, false)
	if err != nil {
		return c, false, err
	}
	if masked, err = in.mask(statement.Node, mentions, nil); masked {
		statement.Text, err = syntax.Write(statement.Node)
		err = invalidSQL(err)
	}
	if err == nil {
		c, err = s.bind(ctx, statement.Text, args.GetParams(), false)
	}
	if err == nil && statement.GetSelectStmt() != nil && !in.lookedFurther {
		err = s.remember(ctx, args.GetSql(), statement.Text)
	}
	return c, masked, err
}

func (c *component) explain(ctx context.Context, call kit.Call, args *postgresv1.Explain) (kit.Result, error) {
	statement, err := parse(args.GetSql())
	if err != nil {
		return kit.Result{}, err
	} else if statement.GetSelectStmt() == nil {
		return kit.Result{}, kit.Invalidf("sql: must be a SELECT, without EXPLAIN")
	}
	prefix := "EXPLAIN "
	if args.GetAnalyze() {
		prefix = "EXPLAIN (ANALYZE, BUFFERS) "
	}
	result, err := c.query(ctx, call, &postgresv1.Query{Sql: prefix + statement.Text, Params: args.GetParams()})
	if err != nil {
		return result, err
	}
	var lines [][1]string
	var plan strings.Builder
	err = json.Unmarshal(result.Value.(*page).Rows, &lines)
	for _, line := range lines {
		plan.WriteString(line[0] + "\n")
	}
	result.Value = map[string]string{"plan": plan.String()}
	return result, err
}
