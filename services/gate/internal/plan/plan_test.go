package plan_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/plan"
)

var minute = durationpb.New(time.Minute)

func planOf(undoOnHalt bool, calls ...*gatev1.ProposeRequest) *gatev1.SubmitPlanRequest {
	request := &gatev1.SubmitPlanRequest{Intent: &gatev1.Intent{Goal: "fix it", UndoOnHalt: undoOnHalt}}
	for _, call := range calls {
		request.Steps = append(request.Steps, &gatev1.Step{Component: call.GetComponent(), Tool: call.GetTool(), ArgsJson: call.GetArgsJson()})
		request.Intent.Steps = append(request.Intent.Steps, &gatev1.IntentStep{Component: call.GetComponent(), Tool: call.GetTool()})
	}
	return request
}

func threeCommits(undoOnHalt bool) *gatev1.SubmitPlanRequest {
	return planOf(undoOnHalt, Commit("work", "a", "1"), Commit("work", "b", "2"), Commit("work", "c", "3"))
}

// newWorld has a branch on which commits are in no approval class.
func newWorld(t *testing.T, options Options) *World {
	w := New(t, options)
	w.Git("branch", "work", "main")
	return w
}

func submit(c *Caller, request *gatev1.SubmitPlanRequest) Answer {
	return c.Answer(c.Gate.SubmitPlan(c.Context(), request))
}

func finish(c *Caller, started Answer) Answer {
	return c.Answer(c.Gate.ResumePlan(c.Context(), &gatev1.ResumePlanRequest{PlanId: started.GetActionId(), Wait: minute}))
}

// pausedAt waits until a step needs approval, and returns an answer that names its action.
func pausedAt(w *World, started Answer, step int) Answer {
	var result *gatev1.StepResult
	w.Eventually("the step waits", func() bool {
		result = w.As(Auditor).Action(started.GetActionId()).GetPlan().GetSteps()[step-1].GetRun()
		return result.GetOutcome() == gatev1.Outcome_OUTCOME_NEEDS_APPROVAL
	})
	return Answer{ProposeResponse: &gatev1.ProposeResponse{ActionId: result.GetActionId()}}
}

func wantFiles(w *World, files string) {
	w.T.Helper()
	if got := strings.Join(strings.Fields(w.Git("ls-tree", "--name-only", "work")), " "); got != files {
		w.T.Fatalf("the branch has %q, want %q", got, files)
	}
}

func TestFailedThirdStepUndoesTheFirstTwoAcrossSystems(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Policy: WithShop(Standing()), Shop: true})
	file := filepath.Join(t.TempDir(), "plan.yaml")
	w.Must(os.WriteFile(file, []byte(`
goal: Mend the orders
undo_on_halt: true
steps:
  - {component: demo, tool: git_commit, args: {branch: work, message: 2027-01-04, files: [{path: notes, content: x}]}}
  - {component: shop, tool: postgres_write, args: {sql: "UPDATE orders SET status = 'ok' WHERE id = 1"}}
  - {component: shop, tool: postgres_write, args: {sql: "UPDATE orders SET status = NULL WHERE id = 2"}}
  - {component: demo, tool: git_read_file, args: {path: notes}}
`), 0o600))
	code, report := w.As(Agent).CLI("", "plan", "run", file)
	w.Contains(report, "HALTED SYSTEM_REJECTED", "halted at step 3 of 4", "may stand: none", "taken back: step 1, 2", "[2/4] undo of postgres_write on shop: VERIFIED", "[1/4] undo of git_commit on demo: VERIFIED", "not run")
	wantFiles(w, "README.md")
	w.Contains(w.Git("log", "-1", "--format=%s", "work~"), "2027-01-04")
	if rows := w.Shop.Text("SELECT string_agg(status, ' ') FROM orders"); rows != "bad bad" || code != 4 {
		t.Errorf("the rows are %q, and the exit code %d", rows, code)
	}
	id := w.Records(&adminv1.AuditFilter{Kind: "plan.end"})[0].GetActionId()
	w.Contains(w.As(Auditor).Do("audit", "pack", id), "plan.submit", "Mend the orders")
}

func TestPlanRunsOnceForItsKey(t *testing.T) {
	EachEngine(t, Options{}, func(_ *testing.T, w *World) {
		request := planOf(false, Commit("fix", "a", "1"), Call("git_read_file", `{"path": "a", "ref": "fix"}`), Commit("work", "b", "2"))
		request.IdempotencyKey, request.Wait, request.DryRun = "k", minute, true
		submit(w.As(Agent), request).Is("OK", "dry run")
		request.DryRun = false
		done := submit(w.As(Agent), request).Is("VERIFIED")
		w.Contains(submit(w.As(Agent), request).Is("VERIFIED").GetActionId(), done.GetActionId())
		request.Steps[2].ArgsJson = Commit("work", "b", "3").GetArgsJson()
		submit(w.As(Agent), request).Is("KEY_REUSED")
		finish(w.As(OtherAgent), done).Is("UNKNOWN_ACTION")
		w.WantApplies(2)
	})
}

func TestNoStepRunsUnlessAllPassAndAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{
		Policy: Standing(`["git_*"], namespaces: ["*"]`, `[git_commit, git_delete_branch], namespaces: [work]`) + "budgets: [{subjects: [\"*\"], mutations: 2}]\n",
		Rules:  "package interlock.rules.r\n\ndeny contains {\"id\": \"r\", \"message\": \"no\"} if {\n\tinput.tool == \"git_commit\"\n\tinput.args.message == \"Write secret\"\n}\n",
	})
	first := Commit("work", "a", "1")
	for verdict, second := range map[string]*gatev1.ProposeRequest{
		"UNKNOWN_TOOL": Call("rm", "{}"), "INVALID_ARGUMENTS": Call("git_commit", "{}"), "OUT_OF_SCOPE": Commit("other", "b", "2"), "POLICY": Commit("work", "secret", "2"), "NOT_GRANTED": Read(),
	} {
		submit(w.As(Agent), planOf(false, first, second)).Is(verdict, "step 2", "no step has run")
	}
	submit(w.As(Agent), threeCommits(false)).Is("BUDGET")
	unnamed := planOf(false, first, first)
	unnamed.Intent.Steps = unnamed.GetIntent().GetSteps()[:1]
	submit(w.As(Agent), unnamed).Is("INVALID_ARGUMENTS", "step 2: the contract doesn't name git_commit")
	unnamed.Intent = nil
	submit(w.As(Agent), unnamed).Is("INVALID_ARGUMENTS", "step 1")
	if previews := w.Adapter.Calls("Preview"); previews != 0 {
		t.Errorf("%d previews", previews)
	}
}

func TestInterruptOrStopLeavesNoStepHalfDone(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		by, command, verdict, files string
	}{
		"interrupt":      {Agent, "", "INTERRUPTED", "README.md a"},
		"interrupt undo": {Agent, "undo", "INTERRUPTED", "README.md"},
		"stop":           {Admin, "stop", "STOPPED", "README.md a"},
		"revocation":     {Admin, "principal revoke " + Agent, "NOT_GRANTED", "README.md a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, Options{})
			// The second step is caught after all its checks, just before its dispatch.
			reached, release := make(chan struct{}), make(chan struct{})
			w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
				if w.Adapter.Calls("Preview") == 2 {
					close(reached)
					<-release
				}
				return w.Adapter.Real.Preview(ctx, in)
			}})
			started, by := submit(w.As(Agent), threeCommits(true)).Is("IN_PROGRESS"), w.As(test.by)
			if <-reached; test.verdict == "INTERRUPTED" {
				by.Answer(by.Gate.InterruptPlan(by.Context(), &gatev1.InterruptPlanRequest{PlanId: started.GetActionId(), Undo: test.command == "undo"})).Is("IN_PROGRESS")
			} else {
				by.Do(strings.Fields(test.command)...)
			}
			close(release)
			finish(w.As(Approver), started).Is(test.verdict, "halted at step 2")
			wantFiles(w, test.files)
			if state := w.As(Auditor).Action(started.GetActionId()).GetState(); (state == gatev1.ActionState_ACTION_STATE_ABANDONED) != (test.verdict == "INTERRUPTED") {
				t.Errorf("the plan is %s", state)
			}
		})
	}
}

func TestInterruptLetsADispatchedStepFinish(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{})
	release := w.Adapter.HoldApplies()
	started := submit(w.As(Agent), threeCommits(false))
	w.Eventually("the first step is sent", func() bool { return w.Adapter.Calls("Apply") == 1 })
	request := &gatev1.InterruptPlanRequest{PlanId: started.GetActionId(), Undo: true}
	interrupt := func(c *Caller) Answer { return c.Answer(c.Gate.InterruptPlan(c.Context(), request)) }
	interrupt(w.As(Agent)).Is("INVALID_ARGUMENTS", "undo_on_halt")
	request.Undo = false
	interrupt(w.As(OtherAgent)).Is("UNKNOWN_ACTION")
	interrupt(w.As(Agent)).Is("IN_PROGRESS")
	release()
	finish(w.As(Agent), started).Is("INTERRUPTED", "may stand: step 1;")
	wantFiles(w, "README.md a")
}

func TestPausedPlanOutlivesItsReplicaAndUndoesWithoutAskingAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Policy: Required, Database: testbed.PostgresURL(t)})
	started := submit(w.As(Agent), threeCommits(true))
	first := pausedAt(w, started, 1)
	w.Contains(w.As(Approver).Do("approvals", "show", first.GetActionId()), "takes this back without asking", started.GetActionId())
	w.Restart("full")
	w.Must(w.As(Approver).Approve(first))
	second := pausedAt(w, started, 2)
	wantFiles(w, "README.md a")
	w.As(Approver).Do("approvals", "reject", second.GetActionId(), "--reason=no")
	finish(w.As(Agent), started).Is("APPROVAL_REJECTED", "taken back: step 1")
	wantFiles(w, "README.md")

	abandoned := submit(w.As(Agent), threeCommits(false))
	waiting := pausedAt(w, abandoned, 1)
	_, report := w.As(Agent).CLI("", "plan", "interrupt", abandoned.GetActionId())
	w.Contains(report, "REFUSED INTERRUPTED")
	w.WantError(w.As(Approver).Approve(waiting), codes.FailedPrecondition, "not waiting")
}

func TestOtherReplicasFinishAPlanAndRunEachStepOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Database: testbed.PostgresURL(t)})
	var calls []*gatev1.ProposeRequest
	for i := range 30 {
		calls = append(calls, Commit("work", "f", fmt.Sprint(i)))
	}
	first := w.Start("full")
	started := submit(first.As(Agent), planOf(false, calls...))
	w.Must(first.Stop())
	left := w.Adapter.Calls("Apply")
	w.Eventually("the sweep takes it over", func() bool { return left == len(calls) || w.Adapter.Calls("Apply") > left })
	finish(w.Start("full").As(Agent), started).Is("VERIFIED")
	w.WantApplies(len(calls))
	w.Contains(w.Git("show", "work:f"), "29")
}

func TestIrreversibleStepRunsOnlyIfNamedAndApproved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Policy: WithShop(Standing()), Shop: true})
	request := planOf(false, Commit("work", "a", "1"), OnShop("postgres_ddl", `{"sql": "DROP TABLE orders"}`))
	request.Intent.Steps[0].Irreversible = true
	submit(w.As(Agent), request).Is("IRREVERSIBLE", "step 1", "opt-in")
	request.Intent.Steps[0].Irreversible = false
	finish(w.As(Agent), submit(w.As(Agent), request)).Is("IRREVERSIBLE", "halted at step 2")

	request.Steps[0].ArgsJson, request.Intent.Steps[1].Irreversible = Commit("work", "a", "2").GetArgsJson(), true
	started := submit(w.As(Agent), request)
	waiting := pausedAt(w, started, 2)
	w.As(Agent).Resume(waiting).Is("NEEDS_APPROVAL")
	w.Contains(w.Shop.Text("SELECT count(*) FROM orders"), "2")
	w.Must(w.As(Approver).Approve(waiting))
	finish(w.As(Agent), started).Is("VERIFIED")
	w.Contains(w.Shop.Text("SELECT to_regclass('orders') IS NULL"), "true")
}

func TestUndoPassesOverAStepThatChangedNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Policy: WithShop(Standing()), Shop: true})
	request := planOf(true, Commit("work", "a", "1"), OnShop("postgres_write", `{"sql": "UPDATE orders SET status = 'bad' WHERE id = 1"}`), Call("git_read_file", `{"path": "missing"}`))
	finish(w.As(Agent), submit(w.As(Agent), request)).Is("SYSTEM_REJECTED", "halted at step 3", "may stand: none")
	wantFiles(w, "README.md")
}

func TestOnlyItsOwnTokenHasAPlanUndoneAndTheStopRightReadsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{})
	release := w.Adapter.HoldApplies()
	session, _ := w.As(Approver).Session(nil)
	reader, _ := w.As(Approver).Session(&adminv1.SessionScope{ReadOnly: true})
	started := submit(session, planOf(true, Commit("work", "a", "1")))
	w.Eventually("the last step is sent", func() bool { return w.Adapter.Calls("Apply") == 1 })
	interrupt := func(c *Caller, undo bool) Answer {
		return c.Answer(c.Gate.InterruptPlan(c.Context(), &gatev1.InterruptPlanRequest{PlanId: started.GetActionId(), Undo: undo}))
	}
	interrupt(reader, true).Is("NOT_GRANTED")
	interrupt(w.As(Second), true).Is("NOT_GRANTED")
	if seen := interrupt(w.As(Second), false).Is("IN_PROGRESS").String(); strings.Contains(seen, "Change 1 file") {
		t.Errorf("the stop right was shown %s", seen)
	}
	w.Contains(interrupt(w.As(Approver), true).Is("IN_PROGRESS").String(), "Change 1 file")
	release()
	finish(session, started).Is("INTERRUPTED", "after its last step", "taken back: step 1")
	wantFiles(w, "README.md")
}

func TestReplicaThatCannotWriteLeavesAPlanToOneThatCan(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Database: testbed.PostgresURL(t)})
	observer, release := w.Start("").As(Agent), make(chan struct{})
	w.Adapter.Hook(Hooks{Preview: func(ctx context.Context, in *adapterv1.PreviewRequest) (*adapterv1.PreviewResponse, error) {
		<-release
		return w.Adapter.Real.Preview(ctx, in)
	}})
	started := submit(w.As(Agent), threeCommits(false))
	request := &gatev1.ResumePlanRequest{PlanId: started.GetActionId(), Wait: durationpb.New(300 * time.Millisecond)}
	meanwhile := observer.Answer(observer.Gate.ResumePlan(t.Context(), request))
	close(release)
	meanwhile.Is("IN_PROGRESS")
	finish(observer, started).Is("VERIFIED")
}

func TestPlanIsNoWayRoundALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{Policy: Standing() + "budgets: [{subjects: [\"*\"], calls_per_minute: 2, bytes_read: 0}]\n"})
	submit(w.As(Agent), threeCommits(false)).Is("RATE_LIMITED", "waiting won't help")
	request := planOf(false, Read(), Call("git_read_file", `{"path": "missing"}`))
	w.Contains(finish(w.As(Agent), submit(w.As(Agent), request)).Is("SYSTEM_REJECTED").String(), "past your budget of bytes")
	submit(w.As(Agent), request).Is("RATE_LIMITED", "try again in")
}

func TestPlanThatTheStoreMayHaveTakenIsNotCalledRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Options{})
	defer w.FailWrites()()
	if answer := submit(w.As(Agent), threeCommits(false)).Is("AUDIT_UNAVAILABLE", "may yet run"); answer.GetOutcome() != gatev1.Outcome_OUTCOME_UNVERIFIED || answer.GetActionId() == "" {
		t.Errorf("got %v", answer)
	}
}

func TestFileKeepsWhatWasTypedOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"{a: 2027-01-04, b: 1.10, c: 12345678901234567890123, d: [no, true, ~]}": `{"a":"2027-01-04","b":1.10,"c":12345678901234567890123,"d":["no",true,null]}`,
		"{a: &x hi, b: *x}": `{"a":"hi","b":"hi"}`, "{a: 0755}": "quote it", "{a: 1, a: 2}": "already", "&x {a: *x}": "itself", "[1]": "args", "\n\ta: 1": "not tabs",
	} {
		file := filepath.Join(t.TempDir(), "plan.yaml")
		if err := os.WriteFile(file, []byte("\ufeffgoal: g\r\nsteps:\r\n  - component: c\r\n    tool: t\r\n    args: "+args+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		request, err := plan.ReadFile(file)
		got := fmt.Sprint(err)
		if err == nil {
			got = request.GetSteps()[0].GetArgsJson()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s", args, got)
		}
	}
}
