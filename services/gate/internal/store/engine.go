package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// engine is all that differs between databases. Queries are written once,
// with $1-style placeholders.
type engine interface {
	querier
	// write runs do in a transaction that no other writer can interleave with.
	write(ctx context.Context, do func(tx) error) error
	// snapshot runs do on the database as it stands at one moment.
	snapshot(ctx context.Context, do func(querier) error) error
	// watcher has a connection of its own, for following the control state.
	watcher() querier
	// awaitEdit returns when ctx ends or, perhaps, when an edit is announced.
	awaitEdit(ctx context.Context)
	// oneOf returns a test, such as "= ANY($1)", and the argument for its $1.
	oneOf(values []string) (test string, arg any)
	// targets is a query for the values in the list "targets" of a record's detail.
	targets() string
	// scrub overwrites what the database still keeps of deleted rows, if it can.
	scrub(ctx context.Context) error
	close() error
}

type querier interface {
	// query calls each for every row, until that returns errEnough.
	query(ctx context.Context, sql string, args []any, each func(row) error) error
}

var errEnough = errors.New("no more rows are wanted")

type row interface{ Scan(into ...any) error }

// tx runs statements in order, at the next flush or the commit at the latest.
// Those report the first error.
type tx interface {
	ask(sql string, args []any, each func(row) error)
	exec(sql string, args ...any)
	// insert takes values of the types int64, string and []byte.
	insert(into table, rows [][]any)
	flush(ctx context.Context) error
	// announceEdit hastens the other replicas' next look at the control state.
	announceEdit()
	// allowPauses keeps a long job from being taken for a frozen replica.
	allowPauses()
}

// immediate queries within a transaction, at the cost of a round trip each time.
type immediate struct{ tx }

func (i immediate) query(ctx context.Context, sql string, args []any, each func(row) error) error {
	i.ask(sql, args, each)
	return i.flush(ctx)
}

type queryFunc func(ctx context.Context, sql string, args []any, each func(row) error) error

func (f queryFunc) query(ctx context.Context, sql string, args []any, each func(row) error) error {
	return f(ctx, sql, args, each)
}

type cursor interface {
	row
	Next() bool
	Err() error
}

func eachRow(rows cursor, each func(row) error) error {
	for rows.Next() {
		if err := each(rows); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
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
	c.tests = append(c.tests, fmt.Sprintf(test, c.bind(value)))
}

// bind returns the placeholder for a value.
func (c *conditions) bind(value any) string {
	c.args = append(c.args, value)
	return "$" + strconv.Itoa(len(c.args))
}

// addIfSet leaves out the test of an empty value.
func (c *conditions) addIfSet(test, value string) {
	if value != "" {
		c.add(test, withoutNUL(value))
	}
}

// withoutNUL keeps a search from failing on PostgreSQL.
func withoutNUL(value string) string { return strings.ReplaceAll(value, "\x00", "\ufffd") }

func (c *conditions) String() string {
	if len(c.tests) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.tests, " AND ")
}
