package notify

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/store"
)

const (
	actionRoutine = "action.routine"
	stopTripped   = "stop.tripped"
	mostTargets   = 20
)

// eventType is a name that settings choose from, with the kinds of record that it comes from.
type eventType struct {
	name, title string
	kinds       []string
}

// eventTypes lists first the type that a kind usually has.
var eventTypes = []eventType{
	{"action.pending", "Approval needed", []string{"request"}},
	{"action.approved", "Approved", []string{"approval"}},
	{"action.rejected", "Rejected", []string{"rejection"}},
	{"action.expired", "Expired", []string{"expiry"}},
	{"action.void", "Voided", []string{"void"}},
	{"action.finished", "Finished", []string{"receipt", "refusal"}},
	{actionRoutine, "Finished", []string{"receipt"}},
	{stopTripped, "Emergency stop", []string{"stop"}},
	{"stop.rearmed", "Stop lifted", []string{"rearm"}},
	{"panic.raised", "Panic: every gate is ending", []string{"panic"}},
	{"panic.unlocked", "Panic unlocked", []string{"unlock"}},
	{"incident.declared", "Incident declared", []string{"incident.declare"}},
	{"incident.handover", "Incident handover", []string{"incident.transfer", "incident.accept"}},
	{"incident.resolved", "Incident resolved", []string{"incident.resolve"}},
}

// event is a webhook's body, which docs/notifications.md describes, and all that Slack is told.
type event struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      data      `json:"data"`

	id, title string
}

type data struct {
	Seq             int64  `json:"seq,string"`
	URL             string `json:"url"`
	By              string `json:"by"`
	ActionID        string `json:"action_id,omitempty"`
	Proposer        string `json:"proposer,omitempty"`
	Originator      string `json:"originator,omitempty"`
	Component       string `json:"component,omitempty"`
	Tool            string `json:"tool,omitempty"`
	Outcome         string `json:"outcome,omitempty"`
	Code            string `json:"code,omitempty"`
	Approvals       int    `json:"approvals,omitzero"`
	ApprovalsNeeded int    `json:"approvals_needed,omitzero"`
	MoreTargets     int    `json:"more_targets,omitzero"`
	detail
}

// detail is all that is taken from a record's detail. What isn't named here can't leave.
type detail struct {
	Targets   []string `json:"targets,omitempty"`
	Classes   []string `json:"classes,omitempty"`
	Stop      string   `json:"stop,omitempty"`
	Scope     *scope   `json:"scope,omitzero"`
	Incident  string   `json:"incident,omitempty"`
	Zones     []string `json:"zones,omitempty"`
	Captain   string   `json:"captain,omitempty"`
	OfferedTo string   `json:"offered_to,omitempty"`
	Reason    string   `json:"reason,omitempty"`
}

type scope struct {
	WritesOnly bool   `json:"writes_only,omitzero"`
	Principal  string `json:"principal,omitempty"`
	Component  string `json:"component,omitempty"`
}

// describe takes a record of a kind in eventTypes. An event with no type is nothing to tell.
func describe(ctx context.Context, s *store.Store, r *audit.Record, console string, quoteReasons bool) (*event, error) {
	t := eventTypes[slices.IndexFunc(eventTypes, func(t eventType) bool { return slices.Contains(t.kinds, r.GetKind()) })]
	e := &event{
		Type: t.name, title: t.title, Timestamp: r.GetTime().AsTime(),
		id:   "msg_" + r.GetHash(), // the same on every replica, and in no other install
		Data: data{Seq: r.GetSeq(), URL: console + "/", By: r.GetPrincipal(), Originator: r.GetOriginator(), Component: r.GetComponent()},
	}
	d := &e.Data
	_ = json.Unmarshal([]byte(r.GetDetailJson()), &d.detail) // better told without its detail than never
	if len(d.Targets) > mostTargets {
		d.Targets, d.MoreTargets = d.Targets[:mostTargets], len(d.Targets)-mostTargets
	}
	if strings.HasPrefix(r.GetKind(), "incident.") {
		d.URL = console + "/incidents"
	}
	if r.GetActionId() == "" {
		return e, nil
	}
	d.ActionID, d.Tool, d.URL = r.GetActionId(), r.GetTool(), console+"/actions/"+url.PathEscape(r.GetActionId())
	action, err := s.Action(ctx, d.ActionID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	e.addAction(r, action)
	if quoteReasons && (r.GetKind() == "request" || r.GetKind() == "rejection") {
		d.Reason, err = reasonIn(ctx, s, r)
		return e, err
	}
	return e, nil
}

func (e *event) addAction(r *audit.Record, action *gatev1.Action) {
	d := &e.Data
	d.Proposer = action.GetPrincipal()
	asked := slices.ContainsFunc(action.GetHistory(), func(t *gatev1.Transition) bool { return t.GetState() == ledger.AwaitingApproval })
	switch r.GetKind() {
	case "request":
		d.ApprovalsNeeded = int(action.GetApproversNeeded())
	case "approval":
		d.Approvals = 1 + slices.IndexFunc(action.GetApprovals(), func(a *gatev1.Approval) bool { return a.GetApprover() == d.By })
		d.ApprovalsNeeded = int(action.GetApproversNeeded())
	case "receipt":
		if d.Outcome, d.Code = r.GetOutcome(), r.GetCode(); !asked && d.Outcome == audit.Short(gatev1.Outcome_OUTCOME_VERIFIED) {
			e.Type = actionRoutine
		}
	case "refusal":
		// Only the refusal that ended what people were asked about is news to them.
		if d.Outcome, d.Code = r.GetOutcome(), r.GetCode(); !asked || action.GetState() != ledger.Refused || audit.Short(action.GetCode()) != d.Code {
			e.Type = ""
		}
	}
}

// reasonIn is the only use of evidence. After a purge there is none.
func reasonIn(ctx context.Context, s *store.Store, r *audit.Record) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	page, err := s.ListAudit(ctx, &adminv1.ListAuditRequest{PastSeq: r.GetSeq() - 1, Limit: 1, WithEvidence: true})
	var evidence struct {
		Reason string `json:"reason"`
	}
	if found := page.GetRecords(); len(found) == 1 && found[0].GetSeq() == r.GetSeq() {
		_ = json.Unmarshal([]byte(found[0].GetEvidenceJson()), &evidence)
	}
	return evidence.Reason, err
}
