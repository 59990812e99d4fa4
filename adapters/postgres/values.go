package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlock/interlock/adapters/kit"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// appendValue never converts: what JSON can't hold exactly stays in the server's own text.
func appendValue(out []byte, oid uint32, text []byte) []byte {
	switch {
	case text == nil:
		return append(out, "null"...)
	case oid == pgtype.BoolOID:
		return strconv.AppendBool(out, text[0] == 't')
	case oid == pgtype.Int2OID, oid == pgtype.Int4OID, oid == pgtype.Int8OID, oid == pgtype.OIDOID:
		return append(out, text...)
	case (oid == pgtype.Float4OID || oid == pgtype.Float8OID || isJSON(oid)) && jsontext.Value(text).IsValid():
		return append(out, text...)
	}
	out, _ = jsontext.AppendQuote(out, text) // the error only reports bytes that became U+FFFD
	return out
}

func isJSON(oid uint32) bool { return oid == pgtype.JSONOID || oid == pgtype.JSONBOID }

// bind gives a statement its parameters. With describe, or where one is a list, it
// first has the server check the statement and say their types, which runs nothing.
func (s *session) bind(ctx context.Context, sql string, params []*toolsv1.JSON, describe bool) (command, error) {
	c := command{sql: sql}
	if describe || slices.ContainsFunc(params, func(p *toolsv1.JSON) bool { return strings.HasPrefix(p.GetText(), "[") }) {
		if err := s.flush(ctx); err != nil {
			return c, err
		}
		described, err := s.conn.PgConn().Prepare(ctx, "", sql, nil)
		if err != nil {
			return c, err
		}
		if c.types = described.ParamOIDs; len(c.types) != len(params) {
			return c, kit.Invalidf("params: the statement takes %d, and %d were given", len(c.types), len(params))
		}
	}
	c.values = textOf(params, c.types)
	return c, nil
}

// textOf needs the types only of parameters that are lists.
func textOf(params []*toolsv1.JSON, types []uint32) [][]byte {
	values := make([][]byte, len(params))
	for i, param := range params {
		switch value := jsontext.Value(param.GetText()); {
		case len(value) == 0:
		case value.Kind() == '[' && !isJSON(types[i]):
			values[i] = appendArray(nil, value)
		default:
			values[i] = []byte(plain(value))
		}
	}
	return values
}

// plain gives a string without its quotes, and anything else as JSON.
func plain(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func appendArray(out []byte, value jsontext.Value) []byte {
	var items []jsontext.Value
	if value.Kind() == 'n' {
		return append(out, "NULL"...)
	} else if json.Unmarshal(value, &items) != nil {
		return append(out, `"`+arrayEscapes.Replace(plain(value))+`"`...)
	}
	out = append(out, '{')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendArray(out, item)
	}
	return append(out, '}')
}
