package http

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/internal/redact"
)

// object keeps its members as text, so every digit of a number stays.
type object map[string]jsontext.Value

func asObject(document jsontext.Value) (o object, ok bool) {
	ok = document.Kind() == '{' && json.Unmarshal(document, &o) == nil
	return o, ok
}

// text is the one spelling: compact, with names in order at every depth.
func (o object) text() string {
	text, _ := json.Marshal(o) // its members were parsed
	value := jsontext.Value(text)
	_ = value.Format(jsontext.ReorderRawObjects(true))
	return string(value)
}

// valueAt returns nil where there is nothing.
func valueAt(document jsontext.Value, pointer jsontext.Pointer) jsontext.Value {
	for step := range pointer.Tokens() {
		var list []jsontext.Value
		if members, ok := asObject(document); ok {
			document = members[step]
		} else if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(document, &list) == nil && 0 <= i && i < len(list) {
			document = list[i]
		} else {
			return nil
		}
	}
	return document
}

// secretFields names members whose values nobody is shown, at any depth and in any case.
type secretFields []string

const quotedMark = `"` + redact.Mark + `"`

// hide takes valid JSON.
func (s secretFields) hide(document jsontext.Value) jsontext.Value {
	if len(s) == 0 {
		return document
	}
	var out []byte
	var copied int64
	for decoder := jsontext.NewDecoder(bytes.NewReader(document)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return append(out, document[copied:]...)
		}
		kind, length := decoder.StackIndex(decoder.StackDepth())
		if kind == '{' && length%2 == 1 && slices.ContainsFunc(s, func(name string) bool { return strings.EqualFold(name, token.String()) }) {
			out = append(append(out, document[copied:decoder.InputOffset()]...), ":"+quotedMark...)
			_ = decoder.SkipValue() // it is valid
			copied = decoder.InputOffset()
		}
	}
}

// namedIn is for text that isn't JSON, where a value's end can't be told.
func (s secretFields) namedIn(text string) bool {
	return slices.ContainsFunc(s, func(name string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(name)) })
}
