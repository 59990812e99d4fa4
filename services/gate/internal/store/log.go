package store

import "github.com/interlock/interlock/services/gate/internal/audit"

var (
	logTable = table{
		name:    "audit_log",
		columns: "seq, time, kind, principal, originator, component, tool, outcome, code, action_id, trace_id, policy_revision, detail, evidence_hash, hash",
	}
	evidenceTable = table{name: "evidence", columns: "seq, salt, body"}
)

// appendRecords is all that the log offers.
func (l locked) appendRecords(records ...*audit.Record) {
	for _, r := range records {
		audit.Link(l.head, r)
	}
	log, evidence := recordRows(records)
	l.insert(logTable, log)
	l.insert(evidenceTable, evidence)
	l.exec("UPDATE head SET seq = $1, hash = $2", l.head.GetSeq(), l.head.GetHash())
}

func recordRows(records []*audit.Record) (log, evidence [][]any) {
	log, evidence = make([][]any, 0, len(records)), make([][]any, 0, len(records))
	for _, r := range records {
		log = append(log, []any{
			r.Seq, r.Time.AsTime().UnixMicro(), r.Kind, r.Principal, r.Originator, r.Component, r.Tool, r.Outcome, r.Code,
			r.ActionId, r.TraceId, r.PolicyRevision, r.DetailJson, r.EvidenceHash, r.Hash,
		})
		if r.EvidenceHash != "" {
			evidence = append(evidence, []any{r.Seq, r.EvidenceSalt, r.EvidenceJson})
		}
	}
	return log, evidence
}
