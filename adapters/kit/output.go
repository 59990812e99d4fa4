package kit

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/tool"
)

// MaxDiffBytes is the longest diff that a preview carries. It leaves room for
// a change that rewrites as much text as its arguments can hold.
const MaxDiffBytes = 4 << 20

// Encode gives the JSON that a result's value becomes, for a tool that needs
// to measure part of one. Bytes that aren't UTF-8 become U+FFFD.
func Encode(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// clean makes any text fit to leave the adapter.
func (c Call) clean(text string) string {
	return strings.ToValidUTF8(c.Redactor.Text(text), string(utf8.RuneError))
}

func (c Call) cleanMessage(m proto.Message, encode func(proto.Message) string) string {
	if m == nil {
		return ""
	}
	return c.Redactor.JSON(encode(m))
}

// cut shortens valid UTF-8 to at most limit bytes.
func cut(text string, limit int) (string, bool) {
	if len(text) <= limit {
		return text, false
	}
	return strings.ToValidUTF8(text[:limit], ""), true
}

func (c Call) result(result Result) (*adapterv1.ReadResponse, error) {
	encoded, err := Encode(result.Value)
	if err != nil {
		return nil, fmt.Errorf("encode the result: %w", err)
	}
	text := string(encoded)
	clean := text
	if len(text) <= c.MaxBytes {
		clean = c.Redactor.JSON(text) // which can make it longer
	}
	if len(clean) > c.MaxBytes {
		return nil, Rejectedf("the result is %d bytes, over the cap of %d; ask for less", len(clean), c.MaxBytes)
	}
	return &adapterv1.ReadResponse{ResultJson: clean, Truncated: result.Truncated, Redacted: result.Redacted || clean != text}, nil
}

func (c Call) preview(p *Preview) *adapterv1.Preview {
	out := &adapterv1.Preview{
		Summary:      c.clean(p.Summary),
		StateDigest:  p.Digest,
		BeforeJson:   c.cleanMessage(p.Before, tool.Complete),
		AfterJson:    c.cleanMessage(p.After, tool.Complete),
		FactsJson:    c.cleanMessage(p.Facts, tool.Complete),
		Classes:      p.Classes,
		Irreversible: p.Irreversible,
		Undoable:     p.Undoable,
		Cost:         p.Cost,
	}
	out.Diff, out.DiffTruncated = cut(c.clean(p.Diff), MaxDiffBytes)
	for _, target := range p.Targets {
		var before []byte
		if target.Before != nil {
			before, _ = Encode(target.Before) // without it, rules get the whole state
		}
		out.Targets = append(out.Targets, &adapterv1.Target{
			BeforeJson:   c.Redactor.JSON(string(before)),
			Namespace:    c.clean(target.Namespace),
			Kind:         target.Kind,
			Name:         c.clean(target.Name),
			ReadArgsJson: c.cleanMessage(target.ReadArgs, tool.Canonical),
		})
	}
	return out
}

func (c Call) observation(o *Observation) *adapterv1.ObserveResponse {
	out := &adapterv1.ObserveResponse{StateJson: c.cleanMessage(o.State, tool.Complete), Converging: c.clean(o.Converging), GivenUp: o.GivenUp}
	if o.Undo == nil || !o.Undo.ProtoReflect().IsValid() {
		return out
	}
	// A redacted undo would write the mark over a real value, so none is offered.
	if args := tool.Canonical(o.Undo); c.Redactor.JSON(args) == args {
		out.Undo = &adapterv1.Undo{Tool: toolName(o.Undo), ArgsJson: args, StateDigest: o.UndoDigest}
	}
	return out
}

// Count puts a number before its noun, for a summary or a message.
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
