package http

import (
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/interlock/interlock/adapters/kit"
)

// reply is a response, with its secrets still in it.
type reply struct {
	to     outgoing
	status int
	header http.Header
	// body is raw without a byte order mark. Both are empty where lost says why.
	raw  []byte
	body jsontext.Value
	lost error
}

// shownHeaders leaves out all that may carry a session or a credential.
var shownHeaders = []string{"content-length", "content-type", "etag", "last-modified", "link", "location", "retry-after", "x-total-count"}

const maxHeaderBytes = 1 << 10

// view is a reply as a caller sees it. It has at most one of Body, Text and Omitted.
type view struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    jsontext.Value    `json:"body,omitzero"`
	Text    string            `json:"text,omitempty"`
	Omitted string            `json:"omitted,omitempty"`
	Cursor  string            `json:"cursor,omitempty"`
	// Created is for the read-back, and Unreported for a cost that the reply didn't give.
	Created    string `json:"created,omitempty"`
	Unreported string `json:"cost_unreported,omitempty"`

	redacted bool
}

func (r reply) succeeded() bool { return r.status/100 == 2 }

// isJSON also looks at the declared type, so that a text file which holds 007 or true stays text.
func (r reply) isJSON() bool {
	return strings.Contains(strings.ToLower(r.header.Get("Content-Type")), "json") && r.body.IsValid()
}

func (a *api) show(call kit.Call, r reply) view {
	v := view{Status: r.status, Headers: map[string]string{}}
	for _, name := range shownHeaders {
		if value := strings.Join(r.header.Values(name), ", "); value != "" && len(value) <= maxHeaderBytes && (name != "content-length" || r.to.method == http.MethodHead) {
			v.Headers[name] = call.Redactor.Text(value)
			v.redacted = v.redacted || v.Headers[name] != value
		}
	}
	text := string(r.raw)
	switch {
	case r.lost != nil:
		v.Omitted = r.lost.Error()
	case r.isJSON():
		body := r.body.Clone()
		_ = body.Compact() // it is valid
		v.Body = jsontext.Value(call.Redactor.JSON(string(a.SecretFields.hide(body))))
		v.redacted = v.redacted || string(v.Body) != string(body)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		v.Omitted = fmt.Sprintf("%d bytes that aren't UTF-8 text", len(text))
	case a.SecretFields.namedIn(text):
		v.Omitted, v.redacted = "text that names a secret field", true
	default:
		// It may be JSON under another type, with a secret behind escapes.
		v.Text = call.Redactor.Text(call.Redactor.JSON(text))
		v.redacted = v.redacted || v.Text != text
	}
	return v
}

// explain puts a reply that isn't a success into words.
func (a *api) explain(call kit.Call, r reply) string {
	v := a.show(call, r)
	words := fmt.Sprintf("%.200s was answered %d %s", r.to, r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		return fmt.Sprintf("%s, to %q; redirects aren't followed", words, v.Headers["location"])
	}
	if wait := v.Headers["retry-after"]; wait != "" {
		words += " (retry after " + wait + ")"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %.1000s", words, strings.TrimSpace(string(v.Body)+v.Text+v.Omitted)), ": ")
}

// failure is nil for a whole reply that says yes.
func (a *api) failure(call kit.Call, r reply) error {
	switch {
	case r.succeeded():
		return r.lost
	case r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests:
		return kit.Unavailablef("%s", a.explain(call, r))
	}
	return kit.Rejectedf("%s", a.explain(call, r))
}
