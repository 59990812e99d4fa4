package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestVerifiedCommitIsSeenByGitAndRecordedFirst(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	var recordedFirst atomic.Bool
	w.Adapter.Hook(Hooks{Apply: func(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
		recordedFirst.Store(len(w.Records(&adminv1.AuditFilter{Kind: "dispatch", ActionId: in.GetCall().GetActionId()})) == 1)
		return w.Adapter.Real.Apply(ctx, in)
	}})
	answer := w.As(Agent).Send(Commit("fix", "a.txt", "hello\n")).Is("VERIFIED")
	if w.Git("show", "fix:a.txt") != "hello" || !strings.Contains(w.Git("log", "-1", "fix"), answer.GetActionId()) {
		t.Error("git doesn't see the commit with its action id")
	}
	if !recordedFirst.Load() {
		t.Error("the adapter was called before the record was in the log")
	}
	var states []string
	for _, step := range w.As(Agent).Action(answer.GetActionId()).GetHistory() {
		states = append(states, audit.Short(step.GetState()))
	}
	if got := strings.Join(states, " "); got != "REQUESTED POLICY_CHECKED EXECUTING VERIFYING COMPLETED" {
		t.Errorf("the ledger ran %s", got)
	}
	if again := w.As(Agent).Send(Commit("fix", "a.txt", "hello\n")).Is("VERIFIED", "nothing needed"); audit.Short(again.GetReceipt().GetEffect()) != "FALSE" {
		t.Errorf("a change that changes nothing has the receipt %v", again.GetReceipt())
	}
}

func TestOnlyWhatIsObservedIsVerified(t *testing.T) {
	t.Parallel()
	type apply = func(*World, context.Context, *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error)
	instead := func(old, replacement string) apply {
		return func(w *World, ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			in.Call.ArgsJson = strings.Replace(in.GetCall().GetArgsJson(), old, replacement, 1)
			preview, _ := w.Adapter.Real.Preview(ctx, &adapterv1.PreviewRequest{Call: in.GetCall()})
			in.StateDigest = preview.GetPreview().GetStateDigest()
			return w.Adapter.Real.Apply(ctx, in)
		}
	}
	says := func(response *adapterv1.ApplyResponse, err error) apply {
		return func(*World, context.Context, *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			return response, err
		}
	}
	for name, c := range map[string]struct {
		apply           apply
		verdict, effect string
	}{
		"claims success without acting": {says(&adapterv1.ApplyResponse{Status: adapterv1.ApplyStatus_APPLY_STATUS_APPLIED}, nil), "REJECTED", "TRUE"},
		"writes other content":          {instead(`"hello"`, `"evil"`), "REJECTED", "TRUE"},
		"writes one more file":          {instead(`"files":[`, `"files":[{"path":"extra","content":"x"},`), "REJECTED", "TRUE"},
		"writes to another branch":      {instead(`"fix"`, `"other"`), "REJECTED", "TRUE"},
		"says nothing":                  {says(&adapterv1.ApplyResponse{}, nil), "UNVERIFIED", "UNKNOWN"},
		"fails before acting":           {says(nil, errors.New("lost")), "UNVERIFIED", "UNKNOWN"},
		"is turned down": {says(&adapterv1.ApplyResponse{
			Status: adapterv1.ApplyStatus_APPLY_STATUS_NOT_APPLIED, Failure: &adapterv1.Failure{Kind: adapterv1.FailureKind_FAILURE_KIND_REJECTED},
		}, nil), "SYSTEM_REJECTED", "FALSE"},
		"acts but loses its answer": {func(w *World, ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			_, err := w.Adapter.Real.Apply(ctx, in)
			return nil, errors.Join(err, errors.New("lost"))
		}, "VERIFIED", "TRUE"},
		"finds the state moved": {func(w *World, ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			w.Push("fix", "a.txt", "a colleague was first")
			return w.Adapter.Real.Apply(ctx, in)
		}, "STATE_CHANGED", "FALSE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			w.Adapter.Hook(Hooks{Apply: func(ctx context.Context, in *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
				return c.apply(w, ctx, in)
			}})
			answer := w.As(Agent).Send(Commit("fix", "a.txt", "hello")).Is(c.verdict)
			if effect := audit.Short(answer.GetReceipt().GetEffect()); effect != c.effect {
				t.Errorf("want the effect %s, got %s", c.effect, effect)
			}
			if c.verdict == "REJECTED" && (!strings.Contains(answer.GetMessage(), "WAS applied") || answer.GetReceipt().GetMismatch() == "") {
				t.Errorf("the answer doesn't say what happened: %v", answer.ProposeResponse)
			}
			if receipts := w.Records(&adminv1.AuditFilter{Kind: "receipt"}); len(receipts) != 1 || w.Adapter.Calls("Apply") != 1 {
				t.Errorf("want one apply and one receipt, got %d and %v", w.Adapter.Calls("Apply"), receipts)
			}
		})
	}
}

func TestVerificationWaitsWithinABound(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.VerifyTime = time.Second }})
	var unsettledLooks atomic.Int64
	w.Adapter.Hook(Hooks{Observe: func(ctx context.Context, in *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error) {
		out, err := w.Adapter.Real.Observe(ctx, in)
		if unsettledLooks.Add(-1) >= 0 {
			out.Converging = "still rolling out"
		}
		return out, err
	}})
	unsettledLooks.Store(1)
	w.As(Agent).Send(Commit("a", "a", "a")).Is("VERIFIED")
	unsettledLooks.Store(1000)
	if receipt := w.As(Agent).Send(Commit("b", "a", "a")).Is("REJECTED").GetReceipt(); receipt.GetMismatch() != "still rolling out" {
		t.Errorf("got %v", receipt)
	}
	w.Adapter.Hook(Hooks{Observe: func(context.Context, *adapterv1.ObserveRequest) (*adapterv1.ObserveResponse, error) {
		return nil, errors.New("down")
	}})
	w.As(Agent).Send(Commit("c", "a", "a")).Is("UNVERIFIED", "could not be read back")
}

func TestChangeThatCannotBeReadBackIsUnverified(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	editPreviews(w, func(p *adapterv1.Preview) { p.AfterJson = "" })
	w.As(Agent).Send(Commit("a", "a", "a")).Is("UNVERIFIED", "can't be read back")
}

func TestDeadlineGivesInProgressAndTheActionGoesOn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	agent, release := w.As(Agent), w.Adapter.HoldApplies()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	first := agent.Answer(agent.Gate.Propose(ctx, Keyed("k", Commit("fix", "a", "a")))).Is("IN_PROGRESS")
	release()
	w.Eventually("the action has its receipt", func() bool { return agent.Action(first.GetActionId()).GetReceipt() != nil })
	if again := agent.Send(Keyed("k", Commit("fix", "a", "a"))).Is("VERIFIED"); again.GetActionId() != first.GetActionId() || w.Adapter.Calls("Apply") != 1 {
		t.Errorf("the retry made action %s, after %s", again.GetActionId(), first.GetActionId())
	}
}

func TestDisconnectDoesNotCancelADispatchedAction(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	release := w.Adapter.HoldApplies()
	ctx, disconnect := context.WithCancel(t.Context())
	gone := make(chan error)
	go func() {
		_, err := w.As(Agent).Gate.Propose(ctx, Commit("fix", "a", "a"))
		gone <- err
	}()
	w.Eventually("the change is dispatched", func() bool { return w.Adapter.Calls("Apply") == 1 })
	disconnect()
	<-gone
	release()
	w.Eventually("it is verified", func() bool { return len(w.Records(&adminv1.AuditFilter{Outcome: "VERIFIED"})) == 1 })
}
