package tool_test

import (
	"testing"

	gitv1 "github.com/interlock/interlock/gen/interlock/tools/git/v1"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/tool"
)

func TestUnclassifiedEffectIsMutateInEverySpelling(t *testing.T) {
	if effect := (tool.Row{}).Effect; effect != tool.Mutate || effect.String() != "mutate" || effect.Proto() != toolsv1.Effect_EFFECT_MUTATE {
		t.Errorf("got %v", effect)
	}
}

func TestNamespaceComesFromTheMarkedArgumentOnly(t *testing.T) {
	if name, ok := lookup(t, "git_commit").Namespace(&gitv1.Commit{Branch: "fix", Base: "main"}); name != "fix" || !ok {
		t.Errorf("got %q, %t", name, ok)
	}
	if name, ok := lookup(t, "git_log").Namespace(&gitv1.Log{Ref: "main"}); ok {
		t.Errorf("got %q", name)
	}
}

func TestClassesAreSpeltAsInPolicies(t *testing.T) {
	if got := tool.ClassName(toolsv1.ApprovalClass_APPROVAL_CLASS_DELETE_DATA); got != "delete_data" {
		t.Error(got)
	}
}
