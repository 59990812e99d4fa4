package pipeline

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/approval"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/refusal"
)

// The types below are a stored format, which docs/audit.md describes. Detail
// holds names alone; whatever may quote a managed system is evidence.

type decisionDetail struct {
	Token       string   `json:"token,omitempty"`
	Layer       string   `json:"layer,omitempty"`
	Rules       []string `json:"rules,omitempty"`
	ShadowRules []string `json:"shadow_rules,omitempty"`
	Targets     []string `json:"targets,omitempty"`
	Classes     []string `json:"classes,omitempty"`
	Digest      string   `json:"digest,omitempty"`
	Approvers   []string `json:"approvers,omitempty"`
	Needed      int      `json:"approvers_needed,omitzero"`
	UndoOf      string   `json:"undo_of,omitempty"`
	Plan        string   `json:"plan,omitempty"`
}

type decisionEvidence struct {
	Args jsontext.Value `json:"args,omitzero"`
	// ArgsText is the start of arguments that were not decoded.
	ArgsText string            `json:"args_text,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Intent   *gatev1.Intent    `json:"intent,omitzero"`
	Groups   []string          `json:"groups,omitempty"`
	Message  string            `json:"message,omitempty"`
	Cause    string            `json:"cause,omitempty"`
	Findings []*gatev1.Finding `json:"findings,omitempty"`
	Preview  *previewEvidence  `json:"preview,omitzero"`
	// The rest is what else the decision rested on, so that it can be replayed.
	Now              int64                 `json:"now,omitzero"`
	Scope            glob.Set              `json:"scope,omitempty"`
	Unresolved       bool                  `json:"unresolved,omitzero"`
	Session          *adminv1.SessionScope `json:"session,omitzero"`
	OriginatorGroups []string              `json:"originator_groups,omitempty"`
	SuspectFrom      string                `json:"suspect_text_from,omitempty"`
	Activity         *policy.Activity      `json:"activity,omitzero"`
}

type previewEvidence struct {
	Summary       string         `json:"summary"`
	Targets       [][3]string    `json:"targets"`
	StateDigest   string         `json:"state_digest"`
	Before        jsontext.Value `json:"before"`
	After         jsontext.Value `json:"after,omitzero"`
	Facts         jsontext.Value `json:"facts"`
	Diff          string         `json:"diff,omitempty"`
	DiffTruncated bool           `json:"diff_truncated,omitzero"`
	Irreversible  bool           `json:"irreversible,omitzero"`
}

type receiptDetail struct {
	Adapter string   `json:"adapter"`
	Effect  string   `json:"effect"`
	Targets []string `json:"targets"`
}

type receiptEvidence struct {
	Message  string         `json:"message"`
	Result   jsontext.Value `json:"result,omitzero"`
	Observed jsontext.Value `json:"observed,omitzero"`
	Mismatch string         `json:"mismatch,omitempty"`
}

// record tells of the decision on a proposal; refused is nil where it was allowed.
func (p *proposal) record(kind, outcome string, refused *refusal.Error) *audit.Record {
	detail := decisionDetail{Token: p.who.TokenID, Digest: p.action.GetDigest(), Approvers: approval.Approvers(p.action), Needed: p.approvers, UndoOf: p.undoOf, Plan: p.plan.GetId()}
	evidence := decisionEvidence{Args: rawJSON(p.argsJSON), Reason: audit.Words(p.request.GetReason()), Intent: p.intent, Groups: p.who.Groups, Findings: p.findings}
	if p.args == nil {
		evidence.ArgsText = audit.Words(p.request.GetArgsJson())
	}
	if p.mayHoldSecretObject() {
		evidence.Args, evidence.ArgsText = nil, withheldArguments
	}
	p.noteGrounds(&evidence)
	detail.Rules, detail.ShadowRules = p.ruleIDs()
	if preview := p.preview; preview != nil {
		detail.Targets = ledger.Targets(preview)
		for _, class := range preview.GetClasses() {
			detail.Classes = append(detail.Classes, tool.ClassName(class))
		}
		var targets [][3]string
		for _, t := range preview.GetTargets() {
			targets = append(targets, [3]string{t.GetNamespace(), t.GetKind(), t.GetName()})
		}
		evidence.Preview = &previewEvidence{
			preview.GetSummary(), targets, preview.GetStateDigest(), rawJSON(preview.GetBeforeJson()), rawJSON(preview.GetAfterJson()),
			rawJSON(preview.GetFactsJson()), preview.GetDiff(), preview.GetDiffTruncated(), preview.GetIrreversible(),
		}
	}
	var code string
	if refused != nil {
		detail.Layer, code, evidence.Message = p.layer, audit.Short(refused.Code), refused.Message
		if refused.Cause != nil {
			evidence.Cause = refused.Cause.Error()
		}
	}
	r := audit.New(kind, p.who.Name, &detail)
	r.Component, r.Tool, r.Outcome, r.Code = audit.Name(p.component()), audit.Name(p.request.GetTool()), outcome, code
	r.ActionId, r.TraceId, r.PolicyRevision = cmp.Or(p.action, p.stored).GetId(), p.traceID, p.bundle.Revision
	r.Originator = p.who.Originator()
	audit.Attach(r, &evidence)
	return r
}

func (p *proposal) noteGrounds(evidence *decisionEvidence) {
	if p.args == nil {
		return
	}
	evidence.Now, evidence.Unresolved, evidence.SuspectFrom = p.started.UnixNano(), p.row.Resolved && p.givenJSON == "", p.suspectFrom
	evidence.Scope, evidence.Session, evidence.OriginatorGroups = p.bundle.Scope(p.who, p.component(), p.row), p.who.Session.GetScope(), p.who.OriginatorGroups
	if p.activity == nil {
		return
	}
	const mostTargets = 500
	evidence.Activity = &policy.Activity{Mutations: p.activity.Mutations, BytesRead: p.activity.BytesRead}
	if len(p.activity.Targets) <= mostTargets {
		evidence.Activity.Targets = slices.Clone(p.activity.Targets)
	}
	for i, target := range evidence.Activity.Targets {
		if target.Whole { // a copy here would outlive the purge of its action
			evidence.Activity.Targets[i].FirstBefore = nil
		}
	}
}

func (p *proposal) ruleIDs() (enforced, shadow []string) {
	for _, finding := range p.findings {
		if finding.GetShadow() {
			shadow = append(shadow, audit.Name(finding.GetId()))
		} else {
			enforced = append(enforced, audit.Name(finding.GetId()))
		}
	}
	return enforced, shadow
}

func receiptRecord(by string, action *gatev1.Action, applied *adapterv1.ApplyResponse) *audit.Record {
	receipt := action.GetReceipt()
	r := ledger.Record("receipt", by, action, &receiptDetail{audit.Short(applied.GetStatus()), audit.Short(receipt.GetEffect()), ledger.Targets(action.GetPreview())})
	audit.Attach(r, &receiptEvidence{action.GetMessage(), rawJSON(receipt.GetResultJson()), rawJSON(receipt.GetObservedJson()), receipt.GetMismatch()})
	return r
}

func rawJSON(text string) jsontext.Value {
	if text == "" {
		return nil
	}
	return jsontext.Value(text)
}
