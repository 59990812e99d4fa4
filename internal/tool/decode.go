package tool

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"buf.build/go/protovalidate"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
)

// longestFullyReported bounds the arguments that are searched for more than one
// violation. Listing all that 1 MiB can hold takes a second and 500 MB.
const longestFullyReported = 4 << 10

// Decode reads JSON text into the tool's message and validates it. Its errors
// name the field and are fit to show to the caller.
//
// It accepts the slips of models that have one meaning: "3" for 3, null for a
// field left out, camelCase for snake_case, and no text at all for {}.
func (r Row) Decode(text string, maxDepth int) (proto.Message, error) {
	args := r.Args.ProtoReflect().New()
	if text = strings.TrimSpace(text); text != "" && text != "null" {
		// Duplicates are caught by field, which also catches two spellings of one.
		d := decoder{decoders.Get().(*jsontext.Decoder), maxDepth}
		defer decoders.Put(d.Decoder)
		d.Reset(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true))
		if err := d.message(args); err != nil {
			return nil, err
		}
		if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
			return nil, errors.New("arguments: there is more text after the JSON object")
		}
	}
	var options []protovalidate.ValidationOption
	if len(text) > longestFullyReported {
		options = append(options, protovalidate.WithFailFast())
	}
	if err := protovalidate.Validate(args.Interface(), options...); err != nil {
		return nil, violations(err)
	}
	return args.Interface(), nil
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

type decoder struct {
	*jsontext.Decoder
	maxDepth int
}

func (d decoder) message(m protoreflect.Message) error {
	if err := d.open('{', "a JSON object"); err != nil {
		return err
	}
	fields := m.Descriptor().Fields()
	seen := make([]bool, fields.Len())
	for {
		name, err := d.token()
		if err != nil || name.Kind() == '}' {
			return err
		}
		field := fields.ByTextName(name.String())
		if field == nil {
			field = fields.ByJSONName(name.String())
		}
		if field == nil {
			return d.errorf("unknown field; the fields here are %s", fieldNames(fields))
		}
		if seen[field.Index()] {
			return d.errorf("given twice")
		}
		seen[field.Index()] = true
		if err := d.field(m, field); err != nil {
			return err
		}
	}
}

func (d decoder) field(m protoreflect.Message, field protoreflect.FieldDescriptor) error {
	if d.PeekKind() == 'n' {
		_, err := d.token()
		return err
	}
	if oneof := field.ContainingOneof(); oneof != nil && m.WhichOneof(oneof) != nil {
		return d.errorf("can't be given together with %s", m.WhichOneof(oneof).Name())
	}
	if !field.IsList() {
		value, err := d.value(field, m.NewField(field))
		if err == nil {
			m.Set(field, value)
		}
		return err
	}
	if err := d.open('[', "a list"); err != nil {
		return err
	}
	list := m.Mutable(field).List()
	for d.PeekKind() != ']' {
		value, err := d.value(field, list.NewElement())
		if err != nil {
			return err
		}
		list.Append(value)
	}
	_, err := d.token()
	return err
}

func (d decoder) value(field protoreflect.FieldDescriptor, empty protoreflect.Value) (protoreflect.Value, error) {
	if field.Kind() == protoreflect.MessageKind {
		if free, ok := empty.Message().Interface().(*toolsv1.JSON); ok {
			return empty, d.anyValue(free)
		}
		return empty, d.message(empty.Message())
	}
	token, err := d.token()
	if err != nil {
		return empty, err
	}
	text := token.String()
	switch field.Kind() {
	case protoreflect.StringKind:
		if token.Kind() != '"' {
			return empty, d.errorf("must be a string")
		}
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		if text != "true" && text != "false" {
			return empty, d.errorf("must be true or false")
		}
		return protoreflect.ValueOfBool(text == "true"), nil
	case protoreflect.Uint32Kind:
		n, err := d.integer(text, 0, math.MaxUint32)
		return protoreflect.ValueOfUint32(uint32(n)), err //nolint:gosec // integer checked the range
	case protoreflect.Int64Kind:
		n, err := d.integer(text, math.MinInt64, math.MaxInt64)
		return protoreflect.ValueOfInt64(n), err
	default:
		return empty, d.errorf("has a type that tools can't use")
	}
}

func (d decoder) anyValue(into *toolsv1.JSON) error {
	value, err := d.ReadValue()
	if err == nil {
		value = value.Clone()
		err = value.Format(jsontext.ReorderRawObjects(true)) // also finds a name that is given twice
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return d.errorf("not valid JSON: %v", syntax.Err)
	}
	for inner := jsontext.NewDecoder(bytes.NewBuffer(value)); value.Kind() == '[' || value.Kind() == '{'; {
		if _, err := inner.ReadToken(); err != nil {
			break
		} else if d.StackDepth()+inner.StackDepth() > d.maxDepth {
			return d.errorf("nested more than %d levels deep", d.maxDepth)
		}
	}
	if value.Kind() != 'n' {
		into.Text = string(value)
	}
	return err
}

// integer never passes through a float, so every value stays exact.
func (d decoder) integer(text string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	if err != nil || n < least || n > most {
		return 0, d.errorf("must be a whole number from %d to %d", least, most)
	}
	return n, nil
}

func (d decoder) open(kind jsontext.Kind, want string) error {
	token, err := d.token()
	switch {
	case err != nil:
		return err
	case token.Kind() != kind:
		return d.errorf("must be %s", want)
	case d.StackDepth() > d.maxDepth:
		return d.errorf("nested more than %d levels deep", d.maxDepth)
	}
	return nil
}

func (d decoder) token() (jsontext.Token, error) {
	token, err := d.ReadToken()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return token, fmt.Errorf("%s: not valid JSON at byte %d: %w", fieldPath(syntax.JSONPointer), syntax.ByteOffset, syntax.Err)
	}
	return token, err
}

func (d decoder) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", fieldPath(d.StackPointer()), fmt.Sprintf(format, args...))
}

var plainName = regexp.MustCompile(`^\w{1,64}$`)

// fieldPath turns /files/0/path into files[0].path. The names are the caller's
// own, so odd ones are quoted and cut.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for step := range pointer.Tokens() {
		if position, err := strconv.Atoi(step); err == nil {
			fmt.Fprintf(&path, "[%d]", position)
		} else if plainName.MatchString(step) {
			path.WriteString("." + step)
		} else {
			fmt.Fprintf(&path, ".%.64q", step)
		}
	}
	if path.Len() == 0 {
		return "arguments"
	}
	return strings.TrimPrefix(path.String(), ".")
}

func fieldNames(fields protoreflect.FieldDescriptors) string {
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fields.Get(i).TextName()
	}
	return strings.Join(names, ", ")
}

func violations(err error) error {
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return err
	}
	const mostShown = 5
	var problems []string
	for _, v := range invalid.Violations[:min(len(invalid.Violations), mostShown)] {
		problems = append(problems, cmp.Or(protovalidate.FieldPathString(v.Proto.GetField()), "arguments")+": "+v.Proto.GetMessage())
	}
	return errors.New(strings.Join(problems, "; "))
}
