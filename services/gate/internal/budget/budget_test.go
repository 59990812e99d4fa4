package budget_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	"github.com/interlock/interlock/internal/testbed"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func budgeted(limits string) string {
	return Standing() + "budgets:\n  - {subjects: [\"agent:d*\"], " + limits + "}\n"
}

func TestThreeReplicasLetExactlyTheBudgetThrough(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: budgeted("mutations: 10"), Database: testbed.PostgresURL(t)})
	replicas := []*Replica{w.Replica, w.Start("full"), w.Start("full")}
	answers := make([]Answer, 45)
	var racing sync.WaitGroup
	for i := range answers {
		caller := replicas[i%3].As(Agent)
		racing.Go(func() { answers[i] = caller.Send(Commit(fmt.Sprint("b", i), "f", "x")) })
	}
	racing.Wait()
	verdicts := map[string]int{}
	for _, answer := range answers {
		verdicts[answer.Verdict()]++
	}
	w.Contains(fmt.Sprint(verdicts), "map[BUDGET:35 VERIFIED:10]")
	w.WantApplies(10)

	session, _ := w.As(Approver).Session(nil)
	refused := session.Send(Commit("work", "f", "x")).Is("BUDGET", "10 mutations in 1h", "try again in")
	if wait := refused.GetRetryAfter().AsDuration(); wait < 50*time.Minute || wait > time.Hour {
		t.Errorf("told to wait %s", wait)
	}
	w.As(Agent).Send(Dry(Commit("work", "f", "x"))).Is("BUDGET")
	w.As(OtherAgent).Send(Commit("work", "f", "x")).Is("VERIFIED")
}

func TestFailedActionGivesItsShareBackAndTheWindowSlides(t *testing.T) {
	EachEngine(t, Options{Policy: budgeted("mutations: 1, window: 3s")}, func(_ *testing.T, w *World) {
		w.Adapter.Hook(Hooks{Apply: func(context.Context, *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			return &adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED, Failure: &adapterv1.Failure{Kind: adapterv1.FailureKind_FAILURE_KIND_REJECTED}}, nil
		}})
		w.As(Agent).Send(Commit("work", "f", "1")).Is("SYSTEM_REJECTED")
		w.Adapter.Hook(Hooks{})
		w.As(Agent).Send(Keyed("k", Commit("work", "f", "1"))).Is("VERIFIED")
		refused := w.As(Agent).Send(Commit("work", "f", "2")).Is("BUDGET")
		w.As(Agent).Send(Keyed("k", Commit("work", "f", "1"))).Is("VERIFIED")
		time.Sleep(refused.GetRetryAfter().AsDuration())
		w.As(Agent).Send(Commit("work", "f", "2")).Is("VERIFIED")
	})
}

func TestTargetsCountOnce(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: budgeted("targets: 2")})
	for i, path := range []string{"a", "b", "a", "b"} {
		w.As(Agent).Send(Commit("work", path, fmt.Sprint(i))).Is("VERIFIED")
	}
	w.As(Agent).Send(Commit("work", "c", "x")).Is("BUDGET", "2 distinct targets")
	w.SetPolicy(budgeted("targets: 0"), "")
	w.As(Agent).Send(Commit("work", "c", "x")).Is("BUDGET", "waiting won't help")
}

func TestRateLimitSaysWhenToTryAgain(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: budgeted("calls_per_minute: 2")})
	session, _ := w.As(Approver).Session(nil)
	w.As(Agent).Send(Read()).Is("OK")
	session.Send(Read()).Is("OK")
	if wait := session.Send(Read()).Is("RATE_LIMITED", "try again in").GetRetryAfter().AsDuration(); wait <= 0 || wait > 30*time.Second {
		t.Errorf("told to wait %s", wait)
	}
	w.As(OtherAgent).Send(Read()).Is("OK")
}

func TestReadingPastTheBudgetNeedsAnApprovalEachTime(t *testing.T) {
	EachEngine(t, Options{Policy: budgeted("bytes_read: 10")}, func(t *testing.T, w *World) {
		w.As(Agent).Send(Read()).Is("OK")
		w.Restart("full")
		waiting := w.As(Agent).Send(Read()).Is("NEEDS_APPROVAL", "bulk_download")
		if again := w.As(Agent).Send(Read()).Is("NEEDS_APPROVAL"); again.GetActionId() != waiting.GetActionId() || again.GetResultJson() != "" {
			t.Fatalf("got %v", again)
		}
		if dry := w.As(Agent).Send(Dry(Commit("work", "README.md", "x"))).Is("OK"); strings.Contains(dry.String(), "Demo") {
			t.Errorf("a preview went round the budget: %v", dry)
		}
		w.Contains(w.As(Approver).Do("approvals", "show", waiting.GetActionId()), "bulk_download", "README.md")
		w.Must(w.As(Approver).Approve(waiting))
		w.Contains(w.As(Agent).Resume(waiting).Is("OK").GetResultJson(), "# Demo")
		if again := w.As(Agent).Resume(waiting); again.GetResultJson() != "" {
			t.Errorf("one approval gave two answers")
		}
		w.Approved(Read())
		w.Contains(w.As(Agent).Send(Read()).Is("OK").GetResultJson(), "# Demo")
		w.As(Agent).Send(Read()).Is("NEEDS_APPROVAL")
	})
}

func TestRulesSeeRecentActivityWithOrWithoutABudget(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Rules: `package interlock.rules.churn

deny_change contains {"id": "churn", "message": sprintf("%d %v %s %v", [input.activity.mutations, input.activity.bytes_read > 0, seen.name, seen.first_before])} if {
	some seen in input.activity.targets
	seen.changes >= 2
}
`})
	first := w.As(Agent).Send(Commit("work", "README.md", "1")).Is("VERIFIED")
	w.As(Agent).Send(Commit("work", "README.md", "2")).Is("VERIFIED")
	blob := w.Git("rev-parse", "work~2:README.md")
	w.Contains(first.GetPreview().GetBeforeJson(), blob)
	w.As(Agent).Send(Commit("work", "other", "3")).Is("POLICY", "2 true README.md", blob)
	w.As(OtherAgent).Send(Commit("work", "other", "3")).Is("VERIFIED")

	// A session is bound by that activity, but isn't told what it can't read.
	session, _ := w.As(Approver).Session(nil)
	if refused := session.Send(Commit("work", "other", "4")).Is("POLICY"); strings.Contains(refused.String(), blob) {
		t.Errorf("got %v", refused)
	}
}

func TestRuleOnActivityIsExactForChangesSideBySideOnTwoReplicas(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Database: testbed.PostgresURL(t), Rules: `package interlock.rules.few

deny_change contains {"id": "few", "message": "enough"} if input.activity.mutations >= 3
`})
	replicas := []*Replica{w.Replica, w.Start("full")}
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() { replicas[i%2].As(Agent).Send(Commit(fmt.Sprint("b", i), "a", "a")) })
	}
	all.Wait()
	w.WantApplies(3)
}

func TestMistakesInABudgetAreNamed(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	for limits, want := range map[string]string{
		"mutations: -1": "from 0 to 10000", "mutations: ": "is empty", "window: 0s": "from 1s", "window: 60": "window", "mutations: 1.5": "mutations", "mutatons: 1": "mutatons",
	} {
		folder := t.TempDir()
		w.Must(os.WriteFile(filepath.Join(folder, "data.yaml"), []byte(budgeted(limits)), 0o600))
		w.As(Admin).Fails(want, "policy", "check", folder)
	}
}
