package pipeline_test

import (
	"testing"

	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestCommitToAPolicysSourceNeedsApprovalDespiteStanding(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Standing("  git_delete_branch:", "  git_open_pull_request: {approval: standing}\n  git_delete_branch:")})
	w.As(Agent).Send(Commit("fix", "policy/data.yaml", "roles: {}\n")).Is("NEEDS_APPROVAL", "change_access")
	w.As(Agent).Send(Commit("fix", "policy/rule.rego", "package a\n")).Is("NEEDS_APPROVAL", "change_access")
	w.WantApplies(0)
	w.As(Agent).Send(Commit("fix", "site/data.yaml", "title: Home\n")).Is("VERIFIED")
}
