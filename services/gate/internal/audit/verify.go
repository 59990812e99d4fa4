package audit

import (
	"context"
	"fmt"
	"iter"

	"google.golang.org/protobuf/proto"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// MaxPage is the most records that one page holds.
const MaxPage = 10000

// Source reads a page of the log, from the store or through the API.
type Source func(context.Context, *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error)

// Pages walks the log from where request says to the head that it had at the
// start, so it ends even while records are being added.
func (read Source) Pages(ctx context.Context, request *adminv1.ListAuditRequest) iter.Seq2[*adminv1.ListAuditResponse, error] {
	return func(yield func(*adminv1.ListAuditResponse, error) bool) {
		next := proto.CloneOf(request)
		var end *adminv1.Head
		for {
			page, err := read(ctx, next)
			if err != nil {
				yield(nil, err)
				return
			}
			if end == nil {
				end = page.GetHead()
			}
			records := page.GetRecords()
			if !yield(page, nil) || len(records) == 0 {
				return
			}
			// Records past a head that hasn't moved are no new ones: it was set back.
			if next.PastSeq = records[len(records)-1].GetSeq(); next.GetPastSeq() >= end.GetSeq() && page.GetHead().GetSeq() > end.GetSeq() {
				return
			}
		}
	}
}

// Break is the first place at which the log is not as it was written.
type Break struct {
	Seq     int64
	Problem string
}

func (b *Break) Error() string {
	return fmt.Sprintf("the audit log is broken at record %d: %s", b.Seq, b.Problem)
}

// Verify recomputes the whole chain, a page at a time, and returns the head
// that it reached. The error is a [*Break] if the log was tampered with.
func Verify(ctx context.Context, read Source) (*adminv1.Head, error) {
	reached := &adminv1.Head{}
	var stored *adminv1.Head
	for page, err := range read.Pages(ctx, &adminv1.ListAuditRequest{Limit: MaxPage, WithEvidence: true}) {
		if err != nil {
			return nil, err
		}
		if stored == nil {
			stored = page.GetHead()
		}
		for _, record := range page.GetRecords() {
			if problem := check(reached, record, stored); problem != "" {
				return nil, &Break{reached.GetSeq() + 1, problem}
			}
			reached.Seq, reached.Hash = record.GetSeq(), record.GetHash()
		}
	}
	if reached.GetSeq() < stored.GetSeq() {
		return nil, &Break{reached.GetSeq() + 1, fmt.Sprintf("it was removed; the log should reach record %d", stored.GetSeq())}
	}
	return reached, nil
}

func check(previous *adminv1.Head, record *Record, stored *adminv1.Head) (problem string) {
	switch {
	case record.GetSeq() != previous.GetSeq()+1:
		return fmt.Sprintf("it was removed; the next one is record %d", record.GetSeq())
	case record.GetHash() != chainHash(previous.GetHash(), contentHash(record)):
		return "it was edited or moved; its hash doesn't match"
	case record.GetSeq() == stored.GetSeq() && record.GetHash() != stored.GetHash():
		return "it or an earlier record was rewritten; the store's head has another hash"
	case record.GetEvidenceSalt() == "" && record.GetEvidenceJson() == "":
		if record.GetEvidenceHash() != "" {
			return "its evidence was removed"
		}
	case record.GetEvidenceHash() != evidenceHash(record):
		return "its evidence was edited"
	}
	return ""
}
