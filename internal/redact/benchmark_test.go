package redact_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/redact"
)

func BenchmarkJSON(b *testing.B) {
	const (
		row  = `{"path":"docs/guide/highlights.md","size":1834,"mode":"100644"},`
		code = "// weight is how high the request ranks; see https://example.com/docs.\nfunc weight(r *Request) int {\n\treturn len(r.Header[\"Accept\"]) - 1\n}\n"
	)
	rows := func(size int) string { return `{"files":[` + strings.Repeat(row, size/len(row)) + `{}]}` }
	redactor := redact.Redactor{}.With("reader:" + password).With(password).With("a-second-credential")
	for _, c := range []struct{ name, text string }{
		{"200B", rows(200)},
		{"64KiB of rows", rows(64 << 10)},
		{"64KiB of source", `{"content":` + strconv.Quote(strings.Repeat(code, 64<<10/len(code))) + `}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			b.ReportAllocs()
			for b.Loop() {
				redactor.JSON(c.text)
			}
		})
	}
}

// BenchmarkAwkwardText shows that the cost is linear: both sizes of each text
// go at about the same number of bytes a second.
func BenchmarkAwkwardText(b *testing.B) {
	redactor := redact.Redactor{}.With(strings.Repeat("a", 40) + "b")
	for name, unit := range map[string]string{
		"prefixes":         "gh ghp_ hvs. sk- ",
		"JWT starts":       "-eyJ",
		"JWT halves":       "eyJaaaaaaaa.",
		"key headers":      keyBegin + " a: ",
		"key gaps":         keyBegin + strings.Repeat("-", 500),
		"key bodies":       keyBegin + strings.Repeat(strings.Repeat("A", 64)+"\n", 50),
		"URLs":             "://a:" + strings.Repeat("b", 300),
		"URL passwords":    "://a:bcd@",
		"near credentials": "a",
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(name+"/"+strconv.Itoa(size>>10)+"KiB", func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					redactor.Text(text)
				}
			})
		}
	}
}
