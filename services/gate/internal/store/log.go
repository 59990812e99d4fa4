package store

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

var (
	logTable = table{
		name:    "audit_log",
		columns: "seq, time, kind, principal, component, tool, outcome, code, action_id, trace_id, policy_revision, detail, evidence_hash, hash",
	}
	evidenceTable = table{name: "evidence", columns: "seq, salt, body"}
)

const (
	defaultPage = 50
	pageBytes   = 4 << 20
)

// appendRecords is all that the log offers.
func (l locked) appendRecords(records ...*audit.Record) {
	rows, evidence := make([][]any, 0, len(records)), make([][]any, 0, len(records))
	for _, r := range records {
		audit.Link(l.head, r)
		rows = append(rows, []any{
			r.Seq, r.Time.AsTime().UnixMicro(), r.Kind, r.Principal, r.Component, r.Tool, r.Outcome, r.Code,
			r.ActionId, r.TraceId, r.PolicyRevision, r.DetailJson, r.EvidenceHash, r.Hash,
		})
		if r.EvidenceHash != "" {
			evidence = append(evidence, []any{r.Seq, r.EvidenceSalt, r.EvidenceJson})
		}
	}
	l.insert(logTable, rows)
	l.insert(evidenceTable, evidence)
	l.exec("UPDATE head SET seq = $1, hash = $2", l.head.GetSeq(), l.head.GetHash())
}

// ListAudit reads a page of the log. It is an [audit.Source].
func (s *Store) ListAudit(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
	head, _, err := readHead(ctx, s.engine)
	if err != nil {
		return nil, err
	}
	page, bytes := &adminv1.ListAuditResponse{Head: head}, 0
	query, args := auditQuery(request)
	return page, unavailable(s.engine.query(ctx, query, args, func(row row) error {
		r := &audit.Record{}
		var micros int64
		into := []any{
			&r.Seq, &micros, &r.Kind, &r.Principal, &r.Component, &r.Tool, &r.Outcome, &r.Code,
			&r.ActionId, &r.TraceId, &r.PolicyRevision, &r.DetailJson, &r.EvidenceHash, &r.Hash,
			&r.EvidenceSalt, &r.EvidenceJson,
		}
		if !request.GetWithEvidence() {
			into = into[:len(into)-2]
		}
		if err := row.Scan(into...); err != nil {
			return err
		}
		r.Time = timestamppb.New(time.UnixMicro(micros))
		page.Records = append(page.Records, r)
		if bytes += (&entry{record: r}).size(); bytes >= pageBytes {
			return errEnough
		}
		return nil
	}))
}

func auditQuery(request *adminv1.ListAuditRequest) (string, []any) {
	var where conditions
	filter := request.GetFilter()
	where.addIfSet("kind = %s", filter.GetKind())
	where.addIfSet("principal = %s", filter.GetPrincipal())
	where.addIfSet("component = %s", filter.GetComponent())
	where.addIfSet("tool = %s", filter.GetTool())
	where.addIfSet("outcome = %s", filter.GetOutcome())
	where.addIfSet("action_id <> '' AND action_id = %s", filter.GetActionId()) // the first test selects the partial index
	past, order := "seq > %s", "ASC"
	if request.GetNewestFirst() {
		past, order = "seq < %s", "DESC"
	}
	if request.GetPastSeq() != 0 {
		where.add(past, request.GetPastSeq())
	}
	from := " FROM audit_log"
	if request.GetWithEvidence() {
		from = ", COALESCE(salt, ''), COALESCE(body, '') FROM audit_log LEFT JOIN evidence USING (seq)"
	}
	limit := pageSize(request.GetLimit(), audit.MaxPage)
	return fmt.Sprintf("SELECT %s%s%s ORDER BY seq %s LIMIT %d", logTable.columns, from, &where, order, limit), where.args
}

func pageSize(asked uint32, most int) int {
	if asked == 0 {
		return defaultPage
	}
	return min(int(asked), most)
}
