package tool

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// Canonical writes arguments as JSON with the fields that are set, in the
// order of their definition. Equal messages give equal text.
func Canonical(m proto.Message) string {
	return encode(m, false)
}

// Complete is like Canonical but writes unset fields too, with their zero
// values, so that no rule ever meets a missing field.
func Complete(m proto.Message) string {
	return encode(m, true)
}

func encode(m proto.Message, complete bool) string {
	// Room for names and escapes, so that a large call isn't copied as it grows.
	room := proto.Size(m)*5/4 + 128
	return string(appendMessage(make([]byte, 0, room), m.ProtoReflect(), complete))
}

func appendMessage(out []byte, m protoreflect.Message, complete bool) []byte {
	out = append(out, '{')
	start := len(out)
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !complete && !m.Has(field) {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), field.Name()...), '"', ':')
		out = appendValue(out, m.Get(field), complete)
	}
	return append(out, '}')
}

func appendValue(out []byte, value protoreflect.Value, complete bool) []byte {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		if free, ok := v.Interface().(*toolsv1.JSON); ok {
			return append(out, cmp.Or(free.GetText(), "null")...)
		}
		return appendMessage(out, v, complete)
	case protoreflect.List:
		out = append(out, '[')
		for i := range v.Len() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(out, v.Get(i), complete)
		}
		return append(out, ']')
	case string:
		// The error only reports bytes that weren't UTF-8 and became U+FFFD.
		out, _ = jsontext.AppendQuote(out, v)
		return out
	case bool:
		return strconv.AppendBool(out, v)
	default:
		return append(out, value.String()...)
	}
}
