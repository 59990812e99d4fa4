// Package redact keeps secrets out of text: values that are known to be
// secret, in their common encodings, and well-known token shapes.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// Redactor finds secrets. The zero value finds token shapes only. A Redactor
// never changes, so it is safe for concurrent use.
type Redactor struct {
	values []string
}

// With returns a Redactor that also finds the given secret.
func (r Redactor) With(secret string) Redactor {
	if secret == "" {
		return r
	}
	quoted, _ := jsontext.AppendQuote(nil, secret)
	forms := []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret)}
	forms = append(forms, base64Forms(secret)...)
	values := slices.Concat(r.values, forms)
	slices.Sort(values)
	return Redactor{slices.Compact(values)}
}

// base64Forms returns the characters that secret alone determines, at each of
// the three offsets at which it can lie in a longer encoded text.
func base64Forms(secret string) []string {
	const shortest = 8 // shorter runs would match ordinary text
	forms := []string{base64.StdEncoding.EncodeToString([]byte(secret))}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			padded := append(make([]byte, offset), secret...)
			first, last := (offset*8+5)/6, len(padded)*8/6
			if last-first >= shortest {
				forms = append(forms, encoding.EncodeToString(padded)[first:last])
			}
		}
	}
	return forms
}

// Span is the byte range [Start, End) of a secret.
type Span struct{ Start, End int }

// Find returns where text holds secrets, in order and without overlap.
func (r Redactor) Find(text string) []Span {
	spans := findShapes(text)
	for _, value := range r.values {
		for at := 0; ; {
			i := strings.Index(text[at:], value)
			if i < 0 {
				break
			}
			at += i + len(value)
			spans = append(spans, Span{at - len(value), at})
		}
	}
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
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text))
	var out []byte
	copied := 0
	for at := 0; at < len(text); at = int(decoder.InputOffset()) {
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
