// Package e2e tests the built programs from outside, beside real git, curl and grpcurl.
package e2e

import (
	"fmt"
	"testing"

	"github.com/interlock/interlock/e2e/harness"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestMain(m *testing.M) { harness.Main(m) }

const readme = `{"path": "README.md"}`

// commitTo returns the arguments of a commit that adds hello.txt to a branch.
func commitTo(branch string) string {
	return fmt.Sprintf(`{"branch": %q, "message": "Say hello", "files": [{"path": "hello.txt", "content": "Hello\n"}]}`, branch)
}

func wantOutcome(t *testing.T, answer *gatev1.ProposeResponse, outcome gatev1.Outcome) {
	t.Helper()
	if answer.GetOutcome() != outcome {
		t.Fatalf("want %s, got %v", outcome, answer)
	}
}

func wantRefusal(t *testing.T, answer *gatev1.ProposeResponse, code gatev1.Code) {
	t.Helper()
	if answer.GetOutcome() != gatev1.Outcome_OUTCOME_REFUSED || answer.GetCode() != code {
		t.Fatalf("want a refusal with %s, got %v", code, answer)
	}
}
