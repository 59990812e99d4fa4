// Package redact keeps secrets out of text: values that are known to be
// secret, in their common encodings, and well-known token shapes.
package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// Redactor finds secrets. The zero value finds token shapes only. A Redactor
// never changes, so it is safe for concurrent use.
type Redactor struct {
	secrets []string
	index   *index
}

// New returns a Redactor that finds token shapes and the given secrets.
func New(secrets ...string) Redactor {
	var values []string
	for _, secret := range secrets {
		if secret != "" {
			values = append(values, encodings(secret)...)
		}
	}
	slices.Sort(values)
	return Redactor{slices.Clone(secrets), newIndex(slices.Compact(values))}
}

// With returns a Redactor that also finds the given secrets.
func (r Redactor) With(secrets ...string) Redactor {
	return New(slices.Concat(r.secrets, secrets)...)
}

// Span is the byte range [Start, End) of a secret.
type Span struct{ Start, End int }

// Find returns where text holds secrets, in order and without overlap.
func (r Redactor) Find(text string) []Span {
	spans := cmp.Or(r.index, shapesOnly).find(text)
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start < merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// Text replaces each secret by [Mark]. A secret of several lines leaves its
// line breaks, so the lines after it keep their numbers.
func (r Redactor) Text(text string) string {
	spans := r.Find(text)
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	at := 0
	for _, span := range spans {
		out.WriteString(text[at:span.Start])
		out.WriteString(Mark)
		out.WriteString(strings.Repeat("\n", strings.Count(text[span.Start:span.End], "\n")))
		at = span.End
	}
	out.WriteString(text[at:])
	return out.String()
}

// JSON redacts each string in JSON text, as it reads once unescaped, and
// leaves all else as it is. What isn't JSON is redacted as plain text.
func (r Redactor) JSON(text string) string {
	// Without escapes each string stands as it reads, so one pass clears them all.
	if !strings.Contains(text, `\`) && len(r.Find(text)) == 0 {
		return text
	}
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out []byte
	copied := 0
	for at, end := 0, len(strings.TrimRight(text, " \t\r\n")); at < end; at = int(decoder.InputOffset()) {
		token, err := decoder.ReadToken()
		if err != nil {
			return string(out) + r.Text(text[copied:])
		}
		if token.Kind() != '"' {
			continue
		}
		plain := token.String()
		if clean := r.Text(plain); clean != plain {
			out = append(out, text[copied:at+strings.IndexByte(text[at:], '"')]...)
			out, _ = jsontext.AppendQuote(out, clean)
			copied = int(decoder.InputOffset())
		}
	}
	if out == nil {
		return text
	}
	return string(out) + text[copied:]
}
