package audit_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

// Stored logs depend on this format, so the test spells it out from docs/audit.md.
func TestChainHasTheDocumentedFormat(t *testing.T) {
	t.Parallel()
	record := &audit.Record{
		Time: timestamppb.New(time.UnixMicro(258)), Kind: "k", Principal: "p", Originator: "g", Component: "c", Tool: "t", Outcome: "o", Code: "d",
		ActionId: "a", TraceId: "r", PolicyRevision: "v", DetailJson: "j",
	}
	audit.Attach(record, 1)
	head := &adminv1.Head{Seq: 6, Hash: "previous"}
	audit.Link(head, record)

	const zeros = "\x00\x00\x00\x00\x00\x00"
	evidence := fmt.Sprintf("%x", sha256.Sum256([]byte(record.GetEvidenceSalt()+"1")))
	content := zeros + "\x01\x02"
	for _, letter := range "kpgctodarvj" {
		content += zeros + "\x00\x01" + string(letter)
	}
	content += zeros + "\x00\x40" + evidence
	want := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "previous%x7", sha256.Sum256([]byte(content)))))
	if record.GetHash() != want || head.GetHash() != want || head.GetSeq() != 7 {
		t.Errorf("want %s, got %v", want, head)
	}
}

func TestNameIsShortAndPrintable(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"café":                   "café",
		"a\x00\x1b[2J":           `"a\x00\x1b[2J"`,
		"\xff":                   `"\xff"`,
		strings.Repeat("a", 999): strings.Repeat("a", 80) + "...",
	} {
		if got := audit.Name(given); got != want {
			t.Errorf("%q became %q", given, got)
		}
	}
}
