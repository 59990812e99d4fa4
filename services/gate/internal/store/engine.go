package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// engine is all that differs between databases. Queries are written once,
// with $1-style placeholders.
type engine interface {
	querier
	// write runs do in a transaction that no other writer can interleave with.
	write(ctx context.Context, do func(tx) error) error
	// oneOf returns a test, such as "= ANY($1)", and the argument for its $1.
	oneOf(values []string) (test string, arg any)
	close() error
}

type querier interface {
	// query calls each for every row, until that returns errEnough.
	query(ctx context.Context, sql string, args []any, each func(row) error) error
}

var errEnough = errors.New("no more rows are wanted")

type row interface{ Scan(into ...any) error }

type tx interface {
	querier
	exec(ctx context.Context, sql string, args ...any) error
	insert(ctx context.Context, into table, rows [][]any) error
}

// table is where rows are inserted in bulk.
type table struct {
	name, columns string
	// onConflict is empty or a whole ON CONFLICT clause.
	onConflict string
}

// queryOne scans the first row, or returns [ErrNotFound].
func queryOne(ctx context.Context, q querier, sql string, args []any, into ...any) error {
	found := false
	err := q.query(ctx, sql, args, func(r row) error {
		found = true
		if err := r.Scan(into...); err != nil {
			return err
		}
		return errEnough
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return unavailable(err)
}

// conditions builds a WHERE clause. Values only ever travel as arguments.
type conditions struct {
	tests []string
	args  []any
}

// add takes a test with one %s, for the value's placeholder.
func (c *conditions) add(test string, value any) {
	c.args = append(c.args, value)
	c.tests = append(c.tests, fmt.Sprintf(test, fmt.Sprintf("$%d", len(c.args))))
}

// addIfSet leaves out the test of an empty value.
func (c *conditions) addIfSet(test, value string) {
	if value != "" {
		c.add(test, value)
	}
}

func (c *conditions) String() string {
	if len(c.tests) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.tests, " AND ")
}
