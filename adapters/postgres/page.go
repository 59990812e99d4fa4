package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlock/interlock/adapters/kit"
)

// pageRows lets the server stop early. Most pages end before that, at their size.
const pageRows = 2000

// page is a result's rows, up to a size.
type page struct {
	Columns []string       `json:"columns"`
	Types   []string       `json:"types"`
	Rows    jsontext.Value `json:"rows"`
	Cursor  string         `json:"cursor,omitempty"`

	oids        []uint32
	room, count int
}

func (p *page) begin(fields []pgconn.FieldDescription, types *pgtype.Map) {
	p.Rows, p.room = jsontext.Value("[]"), p.room-128
	for _, field := range fields {
		name := fmt.Sprint("oid ", field.DataTypeOID)
		if known, ok := types.TypeForOID(field.DataTypeOID); ok {
			name = known.Name
		}
		p.Columns, p.Types, p.oids = append(p.Columns, field.Name), append(p.Types, name), append(p.oids, field.DataTypeOID)
		p.room -= 2*len(field.Name) + len(name) + 6
	}
}

// add returns errEnough for a row that doesn't fit.
func (p *page) add(values [][]byte) error {
	if p.count == pageRows || size(values)-8*len(values) > p.room {
		return errEnough
	}
	before := len(p.Rows)
	rows := p.Rows[:before-1]
	if p.count > 0 {
		rows = append(rows, ',')
	}
	rows = append(rows, '[')
	for i, value := range values {
		if i > 0 {
			rows = append(rows, ',')
		}
		rows = appendValue(rows, p.oids[i], value)
	}
	if len(rows)+2 > p.room {
		p.Rows = rows[:before]
		p.Rows[before-1] = ']'
		return errEnough
	}
	rows = append(rows, "]]"...)
	p.Rows, p.count = rows, p.count+1
	return nil
}

// paged runs a SELECT, which is the transaction's last statement, from where a cursor says.
func (s *session) paged(ctx context.Context, c command, cursor string) (kit.Result, error) {
	offset, err := strconv.ParseUint(cursor, 10, 62)
	if err != nil && cursor != "" {
		return kit.Result{}, kit.Invalidf("cursor: must be the one from the previous page, with the other arguments unchanged")
	}
	c.sql = pageOf(c.sql, "", offset)
	return s.pageFrom(ctx, c, offset)
}

// pageOf has a line break to end a comment that the query may end with.
func pageOf(query, filter string, offset uint64) string {
	return fmt.Sprintf("SELECT * FROM (%s\n) AS page%s OFFSET %d LIMIT %d", query, filter, offset, pageRows+1)
}

func (s *session) pageFrom(ctx context.Context, c command, offset uint64) (kit.Result, error) {
	p, more, err := s.firstRows(ctx, c)
	if more {
		p.Cursor = strconv.FormatUint(offset+uint64(p.count), 10) //nolint:gosec // a count
	}
	return kit.Result{Value: p, Truncated: more}, err
}

// firstRows runs the transaction's last statement.
func (s *session) firstRows(ctx context.Context, c command) (p *page, more bool, err error) {
	p, c.last = &page{room: s.MaxBytes - s.MaxBytes/64}, true // redaction can add a little
	_, err = s.run(ctx, c, func(fields []pgconn.FieldDescription) { p.begin(fields, s.conn.TypeMap()) }, p.add)
	if more = errors.Is(err, errEnough); !more {
		return p, false, err
	} else if p.count == 0 {
		return p, false, kit.Rejectedf("the next row alone is over the cap of %d bytes; select fewer columns, or a part of a long one with substr()", s.MaxBytes)
	}
	return p, true, nil
}
