package show

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON prints a message as the API gives it, on one line unless indented.
func (p Printer) JSON(message proto.Message, indented bool) error {
	encoded, err := protojson.Marshal(message)
	if err != nil {
		return err
	}
	// protojson varies its spacing on purpose.
	return p.RawJSON(encoded, indented)
}

// RawJSON prints JSON text so that it is safe in a terminal.
func (p Printer) RawJSON(value jsontext.Value, indented bool) (err error) {
	if indented {
		err = value.Indent(jsontext.WithIndent("  "))
	} else {
		err = value.Compact()
	}
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(value) {
		if r == '\n' || ' ' <= r && r <= '~' || visible(r) {
			out.WriteRune(r)
			continue
		}
		// Such a character can only stand within a string, where its escape means the same.
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(p.Out, out.String())
	return err
}

type member struct {
	name  string
	value jsontext.Value
}

// members returns an object's members in their order, or nil for anything else.
func members(object jsontext.Value) (all []member) {
	decoder := jsontext.NewDecoder(strings.NewReader(string(object)))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken() // PeekKind has seen it
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		all = append(all, member{name, value.Clone()})
	}
	return all
}

// plainText gives a string without its quotes, and anything else as JSON.
func plainText(value jsontext.Value) string {
	var text string
	if value.Kind() != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// result prints any tool's result: short values as fields, text as a block, and rows as a table.
func (p Printer) result(text string) {
	all := members(jsontext.Value(text))
	if all == nil && text != "{}" {
		p.Field("Result", text)
	}
	var grid struct {
		Columns []string           `json:"columns"`
		Rows    [][]jsontext.Value `json:"rows"`
		Cursor  string             `json:"cursor"`
	}
	if json.Unmarshal([]byte(text), &grid) == nil && grid.Columns != nil && grid.Rows != nil {
		p.grid(grid.Columns, grid.Rows)
		p.Field("cursor", grid.Cursor)
		return
	}
	for _, m := range all {
		var items []jsontext.Value
		switch value := plainText(m.value); {
		case m.name == "diff":
			p.block(value, diffColour)
		case m.value.Kind() == '"' && strings.Contains(value, "\n"):
			p.block(value, uncoloured)
		case m.value.Kind() == '[' && json.Unmarshal(m.value, &items) == nil && (len(items) == 0 || items[0].Kind() == '{'):
			p.rows(m.name, items)
		default:
			p.Field(m.name, value)
		}
	}
}

func (p Printer) grid(columns []string, values [][]jsontext.Value) {
	rows := make([][]string, len(values))
	for i, row := range values {
		for _, value := range row[:min(len(row), len(columns))] {
			rows[i] = append(rows[i], plainText(value))
		}
	}
	p.Table("rows", columns, rows)
}

func (p Printer) rows(what string, objects []jsontext.Value) {
	var names []string
	rows := make([][]string, len(objects))
	for i, object := range objects {
		for _, m := range members(object) {
			if !slices.Contains(names, m.name) {
				names = append(names, m.name)
			}
			rows[i] = append(rows[i], make([]string, len(names)-len(rows[i]))...)
			rows[i][slices.Index(names, m.name)] = strings.TrimSpace(plainText(m.value))
		}
	}
	for i, name := range names {
		names[i] = strings.ToUpper(name)
	}
	p.Table(what, names, rows)
}

// inline gives an object as "name=value" pairs, without its zero values.
func inline(text string) string {
	var pairs []string
	for _, m := range filled(text) {
		pairs = append(pairs, m.name+"="+string(m.value))
	}
	return strings.Join(pairs, " ")
}

func filled(text string) []member {
	return slices.DeleteFunc(members(jsontext.Value(text)), func(m member) bool {
		return slices.Contains([]string{"0", "false", `""`, "[]", "null"}, string(m.value))
	})
}

// Pair is one member of a JSON object. Values has one text, or one for each item of a list of texts.
type Pair struct {
	Name   string
	Values []string
}

// Pairs gives an object's members, without those that are zero.
func Pairs(text string) (pairs []Pair) {
	for _, m := range filled(text) {
		pair := Pair{Name: m.name}
		if json.Unmarshal(m.value, &pair.Values) != nil {
			pair.Values = []string{plainText(m.value)}
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func (p Printer) facts(text string) {
	for _, object := range FactsOf(text) {
		p.Field("Facts", inline(object))
	}
}

// FactsOf splits a preview's facts where they are of several objects.
func FactsOf(text string) (objects []string) {
	var each struct {
		Objects []jsontext.Value `json:"objects"`
	}
	if json.Unmarshal([]byte(text), &each) != nil || each.Objects == nil {
		each.Objects = []jsontext.Value{jsontext.Value(text)}
	}
	for _, object := range each.Objects {
		objects = append(objects, string(object))
	}
	return objects
}
