package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/glob"
	"github.com/interlock/interlock/internal/redact"
	"github.com/interlock/interlock/internal/tool"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/policy"
)

// Past is a decision from the log.
type Past struct {
	Case
	// Then is what the policy of the time made of it. Its verdict is empty where something else decided, such as the floor.
	Then Ruling
	// Purged means that its evidence is gone.
	Purged bool

	scope glob.Set
	// adapterRefused means that the adapter found a name outside scope.
	adapterRefused bool
	// inexact means that the log has less than the rules saw.
	inexact bool
}

// ReadPast returns nil for a record that is no decision, or repeats one.
func ReadPast(record *audit.Record) (*Past, error) {
	if !slices.Contains([]string{"read", "dry_run", "request", "dispatch", "refusal"}, record.GetKind()) || record.GetTool() == "" {
		return nil, nil
	}
	var detail decisionDetail
	var e decisionEvidence
	if err := cmp.Or(json.Unmarshal([]byte(record.GetDetailJson()), &detail), json.Unmarshal([]byte(cmp.Or(record.GetEvidenceJson(), "{}")), &e)); err != nil {
		return nil, fmt.Errorf("record %d: %w", record.GetSeq(), err)
	}
	if record.GetKind() == "dispatch" && detail.Approvers != nil {
		return nil, nil // its request stands for it
	}
	past := &Past{Purged: record.GetEvidenceJson() == "", scope: e.Scope, Case: Case{
		Who: identity.Principal{Name: record.GetPrincipal(), Groups: e.Groups, OriginatorGroups: e.OriginatorGroups},
		Now: time.Unix(0, e.Now), Activity: e.Activity, SuspectFrom: e.SuspectFrom, Unresolved: e.Unresolved, StepBack: detail.Plan != "" && detail.UndoOf != "",
		Request: &gatev1.ProposeRequest{Component: record.GetComponent(), Tool: record.GetTool(), ArgsJson: cmp.Or(string(e.Args), e.ArgsText), Reason: e.Reason, Intent: e.Intent},
	}}
	if e.Intent != nil {
		e.Intent.UndoOnHalt = false // a bench has no plan
	}
	if record.GetOriginator() != "" {
		past.Who.Session = &adminv1.Session{Name: detail.Token, OpenedBy: record.GetOriginator(), Scope: e.Session}
	}
	if e.Preview != nil && past.Row().Effect == tool.Mutate {
		past.Preview = e.Preview.preview(detail.Classes)
	}
	past.inexact = strings.Contains(string(e.Args)+e.Reason, redact.Mark) ||
		e.Activity != nil && slices.ContainsFunc(e.Activity.Targets, func(t policy.ChangedTarget) bool { return t.FirstBefore == nil })
	past.Then = Ruling{Code: gatev1.Code(gatev1.Code_value["CODE_"+record.GetCode()]), Message: e.Message, Approvers: detail.Needed, Findings: e.Findings}
	past.Then.Verdict = past.verdictOf(record, detail, e)
	return past, nil
}

func (e *previewEvidence) preview(classes []string) *adapterv1.Preview {
	preview := &adapterv1.Preview{BeforeJson: string(e.Before), AfterJson: string(e.After), FactsJson: string(e.Facts), Irreversible: e.Irreversible}
	for _, t := range e.Targets {
		preview.Targets = append(preview.Targets, &adapterv1.Target{Namespace: t[0], Kind: t[1], Name: t[2]})
	}
	for _, name := range classes {
		preview.Classes = append(preview.Classes, tool.ClassNamed(name))
	}
	return preview
}

func (p *Past) verdictOf(record *audit.Record, detail decisionDetail, e decisionEvidence) Verdict {
	switch kind, reads := record.GetKind(), p.Row().Effect == tool.Read; {
	case kind == "read":
		return Allowed
	case kind != "refusal" && (reads || p.Preview == nil && !p.Purged): // a read past its budget, or the check of a plan
		return ""
	case kind != "refusal" && detail.Needed > 0:
		return NeedsApproval
	case kind != "refusal":
		return Allowed
	}
	var byPolicy bool
	switch p.Then.Code {
	case gatev1.Code_CODE_NOT_OPTED_IN:
		byPolicy = true
	case gatev1.Code_CODE_OUT_OF_SCOPE:
		byPolicy, p.adapterRefused = true, detail.Layer != "scope"
	case gatev1.Code_CODE_POLICY:
		byPolicy = e.Cause == ""
	case gatev1.Code_CODE_UNKNOWN_COMPONENT:
		byPolicy = e.Cause == whyNoGrant
	case gatev1.Code_CODE_NOT_GRANTED: // and not for a token that was revoked meanwhile
		byPolicy = len(e.Scope) == 0 && detail.Layer != "ledger"
	case gatev1.Code_CODE_IRREVERSIBLE:
		byPolicy = p.Preview != nil
	}
	return map[bool]Verdict{true: Refused}[byPolicy]
}

// Replay says what this policy would have made of a past decision. Where the log can't tell, that is unknown.
func (b Bench) Replay(ctx context.Context, past *Past) Ruling {
	if past.Purged || past.Request.GetArgsJson() == withheldArguments {
		return Ruling{Verdict: Unknown, Message: "its arguments aren't in the log"}
	}
	now := b.Try(ctx, past.Case)
	scope := b.bundle.Scope(past.Who, past.Request.GetComponent(), past.Row())
	unknown := func(why string) Ruling { return Ruling{Verdict: Unknown, Message: why, Steps: now.Steps} }
	switch {
	case past.inexact && now.Verdict != past.Then.Verdict && (now.Code == gatev1.Code_CODE_POLICY || past.Then.Code == gatev1.Code_CODE_POLICY || past.Activity != nil):
		return unknown("the log has less than the rules saw")
	case now.Verdict == Refused:
	case past.adapterRefused && policy.Covers(past.scope, scope):
		return Ruling{Verdict: Refused, Code: past.Then.Code, Message: past.Then.Message, Steps: now.Steps}
	case past.adapterRefused:
		return unknown("only the adapter can tell whether the wider scope has what it names")
	case past.Preview == nil && !policy.Covers(scope, past.scope) && !namesItsNamespace(past.Case):
		return unknown("only the adapter can tell whether the narrower scope has what it names")
	}
	return now
}

func namesItsNamespace(c Case) bool {
	args, err := c.Row().Decode(c.Request.GetArgsJson(), 1000)
	if err != nil {
		return false
	}
	namespace, _ := c.Row().Namespace(args)
	return namespace != "" && namespace != "*"
}
