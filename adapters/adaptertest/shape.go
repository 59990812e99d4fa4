package adaptertest

import (
	"testing"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/gen/table"
	"github.com/interlock/interlock/internal/tool"
)

const maxDepth = 64

// checkPreview holds a preview to the shapes that its tool declares, against
// which rules are type-checked.
func checkPreview(t *testing.T, name string, preview *adapterv1.Preview) {
	t.Helper()
	if preview.GetSummary() == "" || preview.GetStateDigest() == "" || len(preview.GetTargets()) == 0 {
		t.Errorf("a preview needs a summary, a digest and a target: %v", preview)
	}
	row, _ := table.Lookup(name)
	state, facts := row.Shapes()
	checkShape(t, state, preview.GetBeforeJson())
	if preview.GetAfterJson() != "" {
		checkShape(t, state, preview.GetAfterJson())
	}
	checkShape(t, facts, preview.GetFactsJson())

	shownBy, _ := table.Lookup(row.ShownBy)
	for _, target := range preview.GetTargets() {
		if target.GetKind() == "" || target.GetName() == "" {
			t.Errorf("a target needs a kind and a name: %v", target)
		}
		if target.GetReadArgsJson() == "" {
			continue
		}
		if _, err := shownBy.Decode(target.GetReadArgsJson(), maxDepth); err != nil {
			t.Errorf("%s can't read the target %v: %v", shownBy.Name, target, err)
		}
	}
}

func checkShape(t *testing.T, shape tool.Row, text string) {
	t.Helper()
	if message, err := shape.Decode(text, maxDepth); err != nil || tool.Complete(message) != text {
		t.Errorf("%q is not a complete %T: %v", text, shape.Args, err)
	}
}
