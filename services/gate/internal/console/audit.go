package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/moment"
)

// One request searches only so far, so that it is quick on any log. The page's script then asks for the next stretch.
const (
	pageOfRecords                 = 50
	stretch, stretchForTargetText = 50_000, 10_000
)

type auditPage struct {
	Records []*adminv1.Record
	// Further is the query that goes on, or "" at the start of the log. Reached is the record before which it does.
	Further string
	Reached int64
}

func (c *console) audit(ctx context.Context, r *http.Request, v *view) error {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	request := &adminv1.ListAuditRequest{NewestFirst: true, Limit: pageOfRecords, MostSearched: stretch, Filter: &adminv1.AuditFilter{
		Kind: field("kind"), Principal: field("principal"), Component: field("component"), Tool: field("tool"),
		Outcome: strings.ToUpper(strings.ReplaceAll(field("outcome"), " ", "_")), ActionId: field("action"), Target: field("target"),
	}}
	if field("action") != "" {
		request.MostSearched = 0 // it has an index
	} else if field("target") != "" {
		request.MostSearched = stretchForTargetText
	}
	for name, into := range map[string]**timestamppb.Timestamp{"since": &request.Filter.Since, "until": &request.Filter.Until} {
		if at, err := moment.Parse(field(name)); err == nil {
			*into = timestamppb.New(at)
		} else if field(name) != "" {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	var err error
	if request.PastSeq, err = strconv.ParseInt(cmp.Or(field("before"), "0"), 10, 64); err != nil {
		return errors.New("before: must be a record's number")
	}
	listed, err := c.admin.ListAudit(ctx, request)
	page := auditPage{Records: listed.GetRecords()}
	if len(page.Records) == pageOfRecords {
		page.Reached = page.Records[pageOfRecords-1].GetSeq()
	} else if request.GetMostSearched() > 0 {
		page.Reached = cmp.Or(request.GetPastSeq(), listed.GetHead().GetSeq()+1) - int64(request.GetMostSearched())
	}
	if page.Reached > listed.GetArchived().GetSeq()+1 {
		further := maps.Clone(v.Query)
		further.Set("before", fmt.Sprint(page.Reached))
		page.Further = "/audit?" + further.Encode()
	}
	v.Page, v.Title, v.Data = "audit", "Audit log", page
	return err
}
