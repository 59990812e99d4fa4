package faults

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

// aftermath is what the repository and the log hold once all is quiet.
type aftermath struct {
	*cluster
	commits []commit
	// byAction has records by kind, then by action id.
	byAction    map[string]map[string][]*adminv1.Record
	readRecords map[string]int // by trace id
}

type commit struct{ name, actionID, branch string }

func readAftermath(c *cluster) *aftermath {
	c.awaitStore()
	harness.Await(c.t, "every receipt", func() bool { return len(c.running(c.replica(0))) == 0 })
	a := &aftermath{cluster: c, byAction: map[string]map[string][]*adminv1.Record{}, readRecords: map[string]int{}}
	for _, r := range c.records(c.replica(0), nil) {
		if a.byAction[r.GetKind()] == nil {
			a.byAction[r.GetKind()] = map[string][]*adminv1.Record{}
		}
		a.byAction[r.GetKind()][r.GetActionId()] = append(a.byAction[r.GetKind()][r.GetActionId()], r)
		if r.GetKind() == "read" {
			a.readRecords[r.GetTraceId()]++
		}
	}
	// No change is made to main, so whatever else a branch has is the agents' work.
	for line := range strings.Lines(c.install.Git("log", "--branches", "^main", "--format=%s|%(trailers:key=Interlock-Action,valueonly,separator=%x2C)|%S")) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		a.commits = append(a.commits, commit{fields[0], fields[1], fields[2]})
	}
	return a
}

// checkCommits: no change happens twice, and none without its records.
func (a *aftermath) checkCommits() {
	seen := map[string]bool{}
	for _, c := range a.commits {
		if seen[c.name] || seen[c.actionID] {
			a.t.Errorf("%v happened twice", c)
		}
		seen[c.name], seen[c.actionID] = true, true
		dispatches, approvals := a.byAction["dispatch"][c.actionID], a.byAction["approval"][c.actionID]
		if len(dispatches) == 0 {
			a.t.Errorf("%v has no dispatch record", c)
		} else if strings.Contains(c.branch, protected) && (len(approvals) == 0 || approvals[0].GetSeq() > dispatches[0].GetSeq()) {
			a.t.Errorf("%v was not approved before its dispatch", c)
		}
	}
}

// checkReceipts: every dispatch has one receipt, which is true or says unknown.
func (a *aftermath) checkReceipts() {
	made, effects, settled := map[string]bool{}, map[string]int{}, 0
	for _, c := range a.commits {
		made[c.actionID] = true
	}
	for id, dispatches := range a.byAction["dispatch"] {
		receipts := a.byAction["receipt"][id]
		if len(dispatches) != 1 || len(receipts) != 1 {
			a.t.Errorf("action %s has %d dispatches and %d receipts", id, len(dispatches), len(receipts))
			continue
		}
		var detail struct{ Effect string }
		harness.Must(a.t, json.Unmarshal([]byte(receipts[0].GetDetailJson()), &detail))
		if truth := map[bool]string{true: "TRUE", false: "FALSE"}[made[id]]; detail.Effect != truth && detail.Effect != "UNKNOWN" {
			a.t.Errorf("git says that the effect is %s, against %v", truth, receipts[0])
		}
		if effects[receipts[0].GetOutcome()+"/"+detail.Effect]++; receipts[0].GetPrincipal() == "system:settle" {
			settled++
		}
	}
	a.t.Logf("%d dispatches, %d commits; receipts %v, of which %d by system:settle", len(a.byAction["dispatch"]), len(a.commits), effects, settled)
}

// checkAnswers: what agents were told is true too.
func (a *aftermath) checkAnswers(changes []*change, faults int) {
	madeBy := map[string]string{}
	for _, c := range a.commits {
		madeBy[c.name] = c.actionID
	}
	verified, relayed := 0, 0
	for _, c := range changes {
		for _, answer := range c.answers {
			id, effect := answer.GetActionId(), answer.GetReceipt().GetEffect()
			if effect == gatev1.Effect_EFFECT_TRUE && madeBy[c.name] != id || effect == gatev1.Effect_EFFECT_FALSE && madeBy[c.name] != "" ||
				answer.GetCode() == gatev1.Code_CODE_INTERNAL {
				a.t.Errorf("%s has the commit of action %q, but was answered %v", c.name, madeBy[c.name], answer)
			}
		}
		if slices.ContainsFunc(c.answers, func(r *gatev1.ProposeResponse) bool { return r.GetOutcome() == gatev1.Outcome_OUTCOME_VERIFIED }) {
			verified++
		}
		if c.relayed {
			relayed++
		}
	}
	a.t.Logf("%d changes wanted, %d answered VERIFIED, %d of them through three replicas", len(changes), verified, relayed)
	if verified < 2*faults || relayed < faults/3 {
		a.t.Error("too few changes succeeded for the run to show anything")
	}
}

// checkReads: a read has one record. Only a replica that is killed while the store fails may lose one.
func (a *aftermath) checkReads(reads []read, faults int) {
	for trace, count := range a.readRecords {
		if count > 1 {
			a.t.Errorf("the read %s is recorded %d times", trace, count)
		}
	}
	excused, lost := 0, 0
	for _, r := range reads {
		doomed := !r.by.doomedFrom.IsZero() && r.answered.After(r.by.doomedFrom)
		if doomed {
			excused++
		}
		if a.readRecords[r.traceID] == 0 {
			if lost++; !doomed {
				a.t.Errorf("the read %s, answered at %s by %s, has no record", r.traceID, r.answered, r.by.GRPC)
			}
		}
	}
	a.t.Logf("%d reads answered, %d of them by a replica that was killed during a fault of the store; %d have no record", len(reads), excused, lost)
	if len(reads)-excused < 10*faults {
		a.t.Error("too few reads succeeded for the run to show anything")
	}
}
