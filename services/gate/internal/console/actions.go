package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/services/gate/internal/approval"
	"github.com/interlock/interlock/services/gate/internal/ledger"
	"github.com/interlock/interlock/services/gate/internal/policy"
	"github.com/interlock/interlock/services/gate/internal/show"
)

func (c *console) approvals(_ context.Context, _ *http.Request, v *view) error {
	v.Page, v.Title = "approvals", "Approvals"
	return v.WaitingProblem
}

func (c *console) actions(ctx context.Context, r *http.Request, v *view) error {
	listed, err := c.admin.ListActions(ctx, &adminv1.ListActionsRequest{Before: r.FormValue("before")})
	var older string
	if actions := listed.GetActions(); listed.GetMore() {
		older = actions[len(actions)-1].GetId()
	}
	v.Page, v.Title, v.Data = "actions", "Actions", map[string]any{"Actions": listed.GetActions(), "Older": older}
	return err
}

type actionPage struct {
	*gatev1.Action
	// Cut means that the page lacks part of the diff, and so has no button to approve.
	Waiting, Cut bool
	// WhyNot says why the caller can't approve it, where that is known here.
	WhyNot              string
	Terms, Facts        []string
	Diff                diff
	Arguments, TraceURL string
	Timeline            []event
}

type event struct {
	*gatev1.Transition
	Approver string
}

func (c *console) action(ctx context.Context, r *http.Request, v *view) error {
	found, err := c.admin.GetAction(ctx, &adminv1.GetActionRequest{ActionId: r.PathValue("id")})
	if err != nil {
		return err
	}
	action, you := found.GetAction(), v.Status.GetPrincipal()
	page := actionPage{Action: action, Waiting: ledger.Waiting(action), Terms: show.Terms(action), Timeline: timeline(action)}
	page.Cut = r.FormValue("whole") == "" && strings.Count(action.GetPreview().GetDiff(), "\n") > usualLines
	switch {
	case !v.Can(policy.RightApprove):
		page.WhyNot = "You don't hold the approve right."
	case you == action.GetPrincipal():
		page.WhyNot = "You proposed this, so someone else must approve it."
	case you == action.GetOriginator() && action.GetOriginatorExcluded():
		page.WhyNot = "This came through your session, so someone else must approve it."
	case slices.Contains(approval.Approvers(action), you):
		page.WhyNot = "You have approved this."
	}
	if c.traceURL != "" {
		page.TraceURL = strings.ReplaceAll(c.traceURL, "{trace_id}", url.PathEscape(action.GetTraceId()))
	}
	if !v.Refresh {
		arguments := jsontext.Value(action.GetArgsJson())
		_ = arguments.Indent(jsontext.WithIndent("  ")) // empty ones stay so
		page.Arguments, page.Diff = string(arguments), parseDiff(action.GetPreview().GetDiff(), !page.Cut)
		page.Facts = slices.DeleteFunc(show.FactsOf(action.GetPreview().GetFactsJson()), func(facts string) bool { return show.Pairs(facts) == nil })
	}
	v.Page, v.Title, v.Data = "action", titleOf(action), page
	return nil
}

func titleOf(action *gatev1.Action) string {
	switch {
	case action.GetPlan() != nil:
		return "A plan"
	case action.GetPreview().GetSummary() == "":
		return action.GetTool() + " on " + action.GetComponent()
	}
	return action.GetPreview().GetSummary()
}

func timeline(action *gatev1.Action) (events []event) {
	for _, given := range action.GetApprovals() {
		events = append(events, event{&gatev1.Transition{Time: given.GetTime()}, given.GetApprover()})
	}
	for _, step := range action.GetHistory() {
		if step.GetState() != ledger.Approved || len(action.GetApprovals()) == 0 {
			events = append(events, event{Transition: step})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.GetTime().AsTime().Compare(b.GetTime().AsTime()) })
	return events
}

func pageOf(actionID string) string { return "/actions/" + url.PathEscape(actionID) }

// approve sends the digest that the page was drawn with, so a stale page can't approve anything else.
func (c *console) approve(ctx context.Context, r *http.Request) (string, error) {
	_, err := c.admin.Approve(ctx, &adminv1.ApproveRequest{ActionId: r.PathValue("id"), Digest: r.PostFormValue("digest")})
	return pageOf(r.PathValue("id")), err
}

func (c *console) reject(ctx context.Context, r *http.Request) (string, error) {
	_, err := c.admin.Reject(ctx, &adminv1.RejectRequest{ActionId: r.PathValue("id"), Reason: r.PostFormValue("reason")})
	return pageOf(r.PathValue("id")), err
}

func (c *console) undo(ctx context.Context, r *http.Request) (string, error) {
	answer, err := c.gate.Undo(ctx, &gatev1.UndoRequest{ActionId: r.PathValue("id"), Reason: r.PostFormValue("reason"), RunWhenApproved: true})
	if err == nil && answer.GetActionId() == "" {
		err = errors.New(answer.GetMessage())
	}
	return pageOf(answer.GetActionId()), err
}
