// Package audit defines the log's records and the hash chain over them.
package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/redact"
)

// Record is one entry of the log.
type Record = adminv1.Record

// Allowed is the outcome of a record that is written before its call is made.
const Allowed = "ALLOWED"

// Fields is the detail of a governance event.
type Fields map[string]any

// New starts a record. Its detail stays in the chain for good, so content from
// a managed system belongs in [Attach] instead.
func New(kind, principal string, detail any) *Record {
	return &Record{
		Time:       timestamppb.New(time.Now().Truncate(time.Microsecond)),
		Kind:       kind,
		Principal:  principal,
		DetailJson: encode(detail),
	}
}

// Event records a governance event that took place.
func Event(kind, principal string, detail Fields) *Record {
	record := New(kind, principal, detail)
	record.Outcome = "OK"
	return record
}

// Attach gives a record its evidence.
func Attach(record *Record, evidence any) {
	record.EvidenceJson = encode(evidence)
	record.EvidenceSalt = newSalt()
	record.EvidenceHash = evidenceHash(record)
}

// encode is the one way into the log for free text, and takes token shapes out of it.
func encode(value any) string {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return encode(Fields{"encoding_error": err.Error()})
	}
	return redact.Redactor{}.JSON(string(text))
}

// Name makes a name that a caller supplied fit for a column or a message:
// short, printable and free of secrets.
func Name(name string) string {
	const longest = 80
	name = redact.Redactor{}.Text(name[:min(len(name), 4*longest)])
	if len(name) > longest {
		name = name[:longest] + "..."
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.QuoteToASCII(name)
	}
	return name
}

// MaxWords is the most bytes that are kept of a caller's free text.
const MaxWords = 4 << 10

// Words makes free text fit to store: bounded and free of secrets.
func Words(text string) string {
	// Redact before the last cut, or that could leave part of a secret unrecognised.
	text = redact.Redactor{}.Text(text[:min(len(text), 2*MaxWords)])
	return strings.ToValidUTF8(text[:min(len(text), MaxWords)], "")
}

// Short gives an enum's value without its prefix: CODE_WRITE_FLOOR becomes
// WRITE_FLOOR, and an unspecified value "".
func Short(value fmt.Stringer) string {
	name := strings.TrimPrefix(strings.TrimPrefix(value.String(), "ACTION_"), "APPLY_") // these prefixes have two words
	_, name, _ = strings.Cut(name, "_")
	return strings.TrimPrefix(name, "UNSPECIFIED")
}
