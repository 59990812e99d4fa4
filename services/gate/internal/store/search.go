package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
)

const (
	defaultPage = 50
	pageBytes   = 4 << 20
)

// readEnds returns the last record of the log, and the last one before it.
func readEnds(ctx context.Context, q querier) (head, archived *adminv1.Head, err error) {
	head, archived = &adminv1.Head{}, &adminv1.Head{}
	return head, archived, queryOne(ctx, q, "SELECT seq, hash, archived_seq, archived_hash FROM head", nil, &head.Seq, &head.Hash, &archived.Seq, &archived.Hash)
}

// ListAudit reads a page of the log. It is an [audit.Source].
func (s *Store) ListAudit(ctx context.Context, request *adminv1.ListAuditRequest) (*adminv1.ListAuditResponse, error) {
	head, archived, err := readEnds(ctx, s.engine)
	if err != nil {
		return nil, err
	}
	page, bytes := &adminv1.ListAuditResponse{Head: head, Archived: archived}, 0
	where := s.matching(request.GetFilter())
	if archived.GetSeq() > 0 && (request.GetNewestFirst() || request.GetPastSeq() < archived.GetSeq()) {
		where.add("seq > %s", archived.GetSeq()) // some may not be deleted yet
	}
	if most := int64(request.GetMostSearched()); most > 0 && request.GetNewestFirst() {
		where.add("seq >= %s", cmp.Or(request.GetPastSeq(), head.GetSeq()+1)-most)
	}
	query, args := pageQuery(request, where)
	var into []any
	var micros int64
	return page, unavailable(s.engine.query(ctx, query, args, func(row row) error {
		r := &audit.Record{}
		into = append(into[:0],
			&r.Seq, &micros, &r.Kind, &r.Principal, &r.Originator, &r.Component, &r.Tool, &r.Outcome, &r.Code,
			&r.ActionId, &r.TraceId, &r.PolicyRevision, &r.DetailJson, &r.EvidenceHash, &r.Hash,
			&r.EvidenceSalt, &r.EvidenceJson,
		)
		if !request.GetWithEvidence() {
			into = into[:len(into)-2]
		}
		if err := row.Scan(into...); err != nil {
			return err
		}
		if r.Seq == archived.GetSeq()+1 {
			r.PreviousHash = archived.GetHash()
		}
		r.Time = timestamppb.New(time.UnixMicro(micros))
		page.Records = append(page.Records, r)
		if bytes += (&entry{record: r}).size(); bytes >= pageBytes {
			return errEnough
		}
		return nil
	}))
}

// CountDecisions reads a bounded number of records, so it takes no longer on a long log.
func (s *Store) CountDecisions(ctx context.Context) (counts []*adminv1.DecisionCount, _ error) {
	const mostRead = 20_000
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	head, _, err := readEnds(ctx, s.engine)
	if err != nil {
		return nil, unavailable(err)
	}
	err = s.engine.query(ctx, `SELECT time / 60000000, kind, outcome, code, count(*) FROM audit_log
		WHERE seq > $1 AND time > $2 AND kind IN ('read', 'refusal', 'request', 'receipt') GROUP BY 1, 2, 3, 4 ORDER BY 1`,
		[]any{head.GetSeq() - mostRead, time.Now().Add(-24 * time.Hour).UnixMicro()}, func(r row) error {
			count, minute := &adminv1.DecisionCount{}, int64(0)
			err := r.Scan(&minute, &count.Kind, &count.Outcome, &count.Code, &count.Count)
			count.Minute, counts = &timestamppb.Timestamp{Seconds: minute * 60}, append(counts, count)
			return err
		})
	return counts, unavailable(err)
}

func (s *Store) matching(filter *adminv1.AuditFilter) (where conditions) {
	where.addIfSet("kind = %s", filter.GetKind())
	where.addIfSet("principal = %s", filter.GetPrincipal())
	where.addIfSet("originator = %s", filter.GetOriginator())
	where.addIfSet("component = %s", filter.GetComponent())
	where.addIfSet("tool = %s", filter.GetTool())
	where.addIfSet("outcome = %s", filter.GetOutcome())
	where.addIfSet("action_id <> '' AND action_id = %s", filter.GetActionId()) // the first test selects the partial index
	if filter.GetSince() != nil {
		where.add("time >= %s", filter.GetSince().AsTime().UnixMicro())
	}
	if filter.GetUntil() != nil {
		where.add("time < %s", filter.GetUntil().AsTime().UnixMicro())
	}
	if target := filter.GetTarget(); target != "" {
		quoted, _ := jsontext.AppendQuote(nil, target) // what isn't UTF-8 matches nothing
		name, inJSON := where.bind(withoutNUL(target)), where.bind(strings.Trim(string(quoted), `"`))
		// replace() is the search for a text that both engines have, and that has no wildcards.
		where.tests = append(where.tests, fmt.Sprintf(`CASE
			WHEN kind = 'read' THEN EXISTS (SELECT 1 FROM evidence e WHERE e.seq = audit_log.seq AND replace(e.body, ':"' || %[2]s || '"', '') <> e.body)
			WHEN replace(detail, %[2]s, '') = detail THEN false
			ELSE EXISTS (SELECT 1 FROM (%[3]s) t WHERE %[1]s = value
				OR %[1]s || ':' = substr(value, 1, length(%[1]s) + 1) OR ':' || %[1]s = substr(value, length(value) - length(%[1]s)))
			END`, name, inJSON, s.engine.targets()))
	}
	return where
}

func pageQuery(request *adminv1.ListAuditRequest, where conditions) (string, []any) {
	past, order := "seq > %s", "ASC"
	if request.GetNewestFirst() {
		past, order = "seq < %s", "DESC"
	}
	if request.GetPastSeq() != 0 {
		where.add(past, request.GetPastSeq())
	}
	from := " FROM audit_log"
	if request.GetWithEvidence() {
		evidence := "evidence"
		if request.GetPastSeq() != 0 { // or PostgreSQL reads the evidence from its start for each page
			evidence = "(SELECT * FROM evidence WHERE " + fmt.Sprintf(past, where.bind(request.GetPastSeq())) + ") e"
		}
		from = ", COALESCE(salt, ''), COALESCE(body, '') FROM audit_log LEFT JOIN " + evidence + " USING (seq)"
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
