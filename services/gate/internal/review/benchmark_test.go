package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/interlock/interlock/services/gate/internal/audit"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

// BenchmarkReplay replays 100,000 decisions, half of them changes with a preview, each with arguments of its own.
func BenchmarkReplay(b *testing.B) {
	var log strings.Builder
	for i := range 100_000 {
		record := audit.New("read", fmt.Sprint("agent:", []string{"demo", "other"}[i%2]), audit.Fields{"token": "abc"})
		record.Seq, record.Component, record.Tool, record.Hash = int64(i+1), "demo", "git_read_file", strings.Repeat("0", 64)
		evidence := audit.Fields{"args": audit.Fields{"path": fmt.Sprint("src/file", i)}, "scope": []string{"*"}, "reason": fmt.Sprint("ticket ", i)}
		if i%2 == 0 {
			text := strings.Repeat(fmt.Sprintln("a line of the file", i), 20)
			record.Kind, record.Tool = "dispatch", "git_commit"
			evidence["args"] = audit.Fields{"branch": fmt.Sprint("fix/", i), "message": "Fix", "files": []audit.Fields{{"path": "a", "content": text}}}
			evidence["preview"] = audit.Fields{"targets": [][]string{{fmt.Sprint("fix/", i), "file", "a"}}, "diff": text, "before": audit.Fields{}, "facts": audit.Fields{"lines_added": i, "files_deleted": 0}}
		}
		audit.Attach(record, evidence)
		line, _ := protojson.Marshal(record)
		log.Write(append(line, '\n'))
	}
	export := filepath.Join(b.TempDir(), "export.jsonl")
	if err := os.WriteFile(export, []byte(log.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	candidate := folder(b, Standing(), "size.rego", sizeRule)
	for b.Loop() {
		run(b, 0, []string{"replay", candidate, "--from", export}, "same: 50002; wider: 0; narrower: 49998; unknown: 0")
	}
}
