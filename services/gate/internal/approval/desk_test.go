package approval_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestOnlyAnotherPersonWithTheRightOverEveryTargetApproves(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Edited(Required,
		"bindings:\n", "  narrow: {zones: [dev], tools: ['*'], namespaces: ['docs/*'], rights: [approve]}\nbindings:\n  - {role: narrow, subjects: ['user:admin']}\n",
		`["user:approver", "user:second"]`, `["user:approver", "user:second", "agent:other"]`)})
	own := w.As(Approver).Send(edit()).Is("NEEDS_APPROVAL")
	w.WantError(w.As(Approver).Approve(own), codes.FailedPrecondition, "someone else")
	w.WantError(w.As(OtherAgent).Approve(own), codes.PermissionDenied, "only a person")
	w.WantError(w.As(Auditor).Approve(own), codes.PermissionDenied, "approve right")
	w.WantError(w.As(Admin).Approve(own), codes.FailedPrecondition, "every target")
	w.As(Approver).Resume(own).Is("NEEDS_APPROVAL")
	w.WantApplies(0)
	if refusals := w.Records(&adminv1.AuditFilter{Kind: "admin.refusal"}); len(refusals) != 4 {
		t.Errorf("want each attempt in the log, got %v", refusals)
	}

	w.Must(w.As(Second).Approve(own))
	w.As(Approver).Resume(own).Is("VERIFIED")
	w.Must(w.As(Admin).Approve(w.As(Agent).Send(Commit("docs/fix", "a", "a"))))
}

func TestOnePersonCountsOnceWhateverTokenTheyUse(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Rules: "package interlock.rules.pair\n" + `require_approval contains {"id": "pair", "message": "four eyes", "approvers": 2} if input.tool != ""`})
	waiting := w.Approved(edit())
	issued, err := w.As(Admin).Admin.IssueToken(t.Context(), &adminv1.IssueTokenRequest{Principal: Approver})
	w.Must(err)
	w.WantError(w.As(Approver).Approve(waiting), codes.FailedPrecondition, "count once")
	w.WantError(w.WithToken(issued.GetSecret()).Approve(waiting), codes.FailedPrecondition, "count once")
	w.As(Agent).Resume(waiting).Is("NEEDS_APPROVAL", "2 people", "so far: 1")
	w.WantApplies(0)

	w.Must(w.As(Second).Approve(waiting))
	w.As(Agent).Resume(waiting).Is("VERIFIED")
}

func TestRejectionReachesTheAgentEvenAfterAnApproval(t *testing.T) {
	w := required(t)
	approved := w.Approved(edit())
	w.As(Second).Do("approvals", "reject", approved.GetActionId(), "--reason", "use the template")
	w.As(Agent).Send(edit()).Is("APPROVAL_REJECTED", Second, "use the template")
	w.As(Agent).Resume(approved).Is("APPROVAL_REJECTED", "use the template")
	w.As(Agent).Send(edit()).Is("NEEDS_APPROVAL")
	w.WantApplies(0)
}

func TestGateRunsAnApprovedChangeOnlyIfItsProposerAsked(t *testing.T) {
	w := required(t)
	w.Approved(Commit("plain", "a", "a"))
	request := edit()
	request.RunWhenApproved = true
	waiting := w.As(Agent).Send(request).Is("NEEDS_APPROVAL")
	w.Contains(w.As(Approver).Do("approvals", "show", waiting.GetActionId()), "runs this as soon as it is approved")
	w.Must(w.As(Approver).Approve(waiting))
	w.Eventually("it has run", func() bool { return w.As(Agent).Action(waiting.GetActionId()).GetReceipt() != nil })
	w.As(Agent).Resume(waiting).Is("VERIFIED")
	w.WantApplies(1)
}

func TestApproveShowsTheChangeAndTakesOnlyAYes(t *testing.T) {
	w := required(t)
	called := make(chan string)
	go func() {
		_, output := w.As(Agent).CLI("", "call", "demo", "git_commit", edit().GetArgsJson(), "--wait", "--reason", "a typo")
		called <- output
	}()
	var listed string
	w.Eventually("the change is listed", func() bool {
		listed = w.As(Approver).Do("approvals", "list")
		return strings.Contains(listed, "git_commit")
	})
	id := strings.Fields(strings.Split(listed, "\n")[1])[0]
	for _, said := range []string{"", "\n", "n\n", "yes please\n"} {
		_, output := w.As(Approver).CLI(said, "approvals", "approve", id)
		w.Contains(output, "-# Demo", "+# Fixed", `own words, unchecked: "a typo"`, "lines_added=1", "publish", "Approve?", "not approved")
	}
	w.As(Approver).Fails("digest", "approvals", "approve", id, "--yes", "--digest", "0")
	w.WantApplies(0)

	_, output := w.As(Approver).CLI("Y\r\n", "approvals", "approve", id)
	w.Contains(output, "Approved "+id)
	w.Contains(<-called, "Waiting for action "+id, "VERIFIED", "interlock actions undo "+id)
}

func TestWaitThatRunsOutLeavesTheActionWaiting(t *testing.T) {
	w := required(t)
	if code, output := w.As(Agent).CLI("", "call", "demo", "git_commit", edit().GetArgsJson(), "--wait=50ms"); code != 3 {
		t.Errorf("exit code %d:\n%s", code, output)
	}
}
