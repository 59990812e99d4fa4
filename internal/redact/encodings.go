package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// shortestRun is the least base64 or hex worth looking for; less would match ordinary text.
const shortestRun = 8

// encodings returns the ways in which a system may spell secret.
func encodings(secret string) []string {
	quoted, _ := jsontext.AppendQuote(nil, secret)
	quotedForHTML, _ := json.Marshal(secret)
	forms := []string{
		secret,
		string(quoted[1 : len(quoted)-1]),
		string(quotedForHTML[1 : len(quotedForHTML)-1]),
		url.QueryEscape(secret),
		url.PathEscape(secret),
		url.User(secret).String(),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	hexadecimal := hex.EncodeToString([]byte(secret))
	for _, run := range append(base64Runs(secret), hexadecimal, strings.ToUpper(hexadecimal)) {
		if len(run) >= shortestRun {
			forms = append(forms, run)
		}
	}
	return forms
}

// base64Runs returns the characters that secret alone determines, at each of
// the three offsets at which it can lie in a longer encoded text.
func base64Runs(secret string) []string {
	var runs []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			padded := append(make([]byte, offset), secret...)
			runs = append(runs, encoding.EncodeToString(padded)[(offset*8+5)/6:len(padded)*8/6])
		}
	}
	return runs
}
