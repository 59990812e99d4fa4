package audit

import (
	"context"
	"iter"
	"sync"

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
		request := &adminv1.ListAuditRequest{Filter: &adminv1.AuditFilter{Kind: kind}, PastSeq: pastSeq, Limit: stride, WithEvidence: true}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for page, err := range read.ahead().Pages(ctx, request) {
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

// stride is a page that seldom ends early for its size.
const stride = 2000

// ahead reads the next pages while one is in use. Records have no gaps, so after
// a full page it is known where they start. It serves one walk, from one goroutine.
func (read Source) ahead() Source {
	const pagesAhead = 3
	started := map[int64]func() (*adminv1.ListAuditResponse, error){}
	return func(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
		get := started[request.GetPastSeq()]
		if delete(started, request.GetPastSeq()); get == nil {
			clear(started)
			get = func() (*adminv1.ListAuditResponse, error) { return read(ctx, request) }
		}
		page, err := get()
		records := page.GetRecords()
		if err != nil || len(records) != stride || records[stride-1].GetSeq() != request.GetPastSeq()+stride {
			return page, err
		}
		for i := range int64(pagesAhead) {
			// A page that is read early must be a full one, or it would miss what is written meanwhile.
			if past := request.GetPastSeq() + (i+1)*stride; started[past] == nil && past+stride <= page.GetHead().GetSeq() {
				next := proto.CloneOf(request)
				next.PastSeq = past
				started[past] = sync.OnceValues(func() (*adminv1.ListAuditResponse, error) { return read(ctx, next) })
				go started[past]() //nolint:errcheck // whoever asks for the page gets the error
			}
		}
		return page, nil
	}
}
