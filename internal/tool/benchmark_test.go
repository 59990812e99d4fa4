package tool_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/interlock/interlock/internal/tool"
)

func commitOf(files string) string {
	return `{"branch":"fix","message":"Fix it","files":[` + files + `]}`
}

func BenchmarkDecodeAndCanonical(b *testing.B) {
	file := `{"path":"cmd/main.go","content":` + strconv.Quote(strings.Repeat("\tfmt.Println(\"one line of source\")\n", 280)) + `}`
	for _, c := range []struct{ name, tool, text string }{
		{"small read", "git_read_file", `{"path":"README.md","ref":"main"}`},
		{"small commit", "git_commit", commitOf(`{"path":"README.md","edits":[{"old":"one","new":"two"}]}`)},
		{"1MiB commit", "git_commit", commitOf(strings.Repeat(file+",", 94) + file)},
	} {
		b.Run(c.name, func(b *testing.B) {
			row := lookup(b, c.tool)
			b.SetBytes(int64(len(c.text)))
			b.ReportAllocs()
			for b.Loop() {
				args, err := row.Decode(c.text, maxDepth)
				if err != nil {
					b.Fatal(err)
				}
				tool.Canonical(args)
			}
		})
	}
}

// BenchmarkAwkwardArguments shows that a refusal's cost is at most linear.
func BenchmarkAwkwardArguments(b *testing.B) {
	for name, build := range map[string]func(size int) string{
		"empty files": func(size int) string { return commitOf(strings.Repeat("{},", size/3) + "{}") },
		"empty edits": func(size int) string {
			return commitOf(strings.Repeat(`{"edits":[`+strings.Repeat("{},", 999)+"{}]},", size/3000) + "{}")
		},
		"brackets":  func(size int) string { return commitOf(strings.Repeat("[", size)) },
		"escapes":   func(size int) string { return `{"branch":"` + strings.Repeat(`\u0000`, size/6) + `"}` },
		"long name": func(size int) string { return `{"` + strings.Repeat("0", size) + `":1}` },
	} {
		for _, size := range []int{64 << 10, 1 << 20} {
			row, text := lookup(b, "git_commit"), build(size)
			b.Run(name+"/"+strconv.Itoa(size>>10)+"KiB", func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := row.Decode(text, maxDepth); err == nil {
						b.Fatal("accepted")
					}
				}
			})
		}
	}
}
