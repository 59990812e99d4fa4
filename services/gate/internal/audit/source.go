package audit

import (
	"context"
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

// Part is a stretch of the log, such as an archive. It yields its records past
// a place in order, with their evidence: those of one kind, or else all.
type Part func(ctx context.Context, kind string, pastSeq int64) iter.Seq2[*Record, error]

// Part is the live log as a [Part].
func (read Source) Part(ctx context.Context, kind string, pastSeq int64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{Kind: kind}, PastSeq: pastSeq, Limit: MaxPage, WithEvidence: true}
		for page, err := range read.Pages(ctx, request) {
			if err != nil {
				yield(nil, err)
			}
			for _, record := range page.GetRecords() {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// ends returns the last record of the log, and the last one before it.
func (read Source) ends(ctx context.Context) (head, archived *adminv1.Head, err error) {
	page, err := read(ctx, &adminv1.ListAuditRequest{NewestFirst: true, Limit: 1})
	return page.GetHead(), page.GetArchived(), err
}
