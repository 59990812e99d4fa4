package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
)

// Data leaves the store in two ways. Each is a record in the chain first, and
// verification accepts exactly the gap that such a record describes.
const (
	kindPurge   = "audit.purge"
	kindArchive = "audit.archive"
)

// Purge is the erasing of evidence: of one action, or else of all records before a time.
type Purge struct {
	ActionID string    `json:"action,omitempty"`
	Before   time.Time `json:"before,omitzero"`
	Reason   string    `json:"reason"`
}

// Record tells of the purge.
func (p Purge) Record(by string) *Record {
	record := New(kindPurge, by, p)
	record.Outcome, record.ActionId = "OK", p.ActionID
	return record
}

// PurgeOf reads back what [Purge.Record] wrote.
func PurgeOf(record *Record) (p Purge, err error) {
	if record.GetKind() != kindPurge {
		return p, fmt.Errorf("record %d is not a purge", record.GetSeq())
	}
	err = json.Unmarshal([]byte(record.GetDetailJson()), &p)
	return p, err
}

// purges reads the records of purges only once some evidence is missing.
type purges struct {
	parts []Part
	last  int64
	// Each has the place of the purge's own record, which covers only earlier ones.
	byAction map[string]int64
	byAge    []agePurge
}

type agePurge struct {
	seq    int64
	before time.Time
}

func (p *purges) cover(ctx context.Context, record *Record) (bool, error) {
	if p.known(record) {
		return true, nil
	}
	if p.byAction == nil {
		p.byAction = map[string]int64{}
	}
	for _, part := range p.parts {
		for found, err := range part(ctx, kindPurge, p.last) {
			if err != nil {
				return false, err
			}
			p.last = found.GetSeq()
			if purge, err := PurgeOf(found); err == nil && purge.ActionID != "" {
				p.byAction[purge.ActionID] = p.last
			} else if err == nil {
				p.byAge = append(slices.DeleteFunc(p.byAge, func(earlier agePurge) bool { return !earlier.before.After(purge.Before) }), agePurge{p.last, purge.Before})
			}
		}
	}
	return p.known(record), nil
}

func (p *purges) known(r *Record) bool {
	return r.GetSeq() < p.byAction[r.GetActionId()] ||
		slices.ContainsFunc(p.byAge, func(purge agePurge) bool { return r.GetSeq() < purge.seq && r.GetTime().AsTime().Before(purge.before) })
}

// ArchiveRecord tells that the log up to a record has moved to a file.
func ArchiveRecord(by string, through *adminv1.Head) *Record {
	record := Event(kindArchive, by, nil)
	record.DetailJson = archiveDetail(through)
	return record
}

func archiveDetail(through *adminv1.Head) string {
	return encode(Fields{"through": through.GetSeq(), "hash": through.GetHash()})
}
