package halt_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	adapterv1 "github.com/interlock/interlock/gen/interlock/adapter/v1"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestStopCoversItsScopeAndNothingElse(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	for flags, want := range map[string]string{
		"":                                "STOPPED STOPPED STOPPED",
		"--writes":                        "OK STOPPED STOPPED",
		"--principal agent:demo":          "STOPPED STOPPED OK",
		"--principal agent:demo --writes": "OK STOPPED OK",
		"--component demo":                "STOPPED STOPPED STOPPED",
		"--component hidden":              "OK OK OK",
	} {
		w.As(Approver).Do(strings.Fields("stop --reason drill " + flags)...)
		got := []string{
			w.As(Agent).Send(Read()).Verdict(), w.As(Agent).Send(Dry(Commit("fix", "a", "a"))).Verdict(), w.As(OtherAgent).Send(Dry(Commit("fix", "a", "a"))).Verdict(),
		}
		if strings.Join(got, " ") != want {
			t.Errorf("stop %s: got %v, want %s", flags, got, want)
		}
		w.As(Admin).Do("rearm", "--reason", "over")
	}
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
}

func TestTripOnlyAddsAndARearmLiftsOne(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Admin).Fails("no principal agent:dmeo", "stop", "--principal", "agent:dmeo")
	w.As(Admin).Fails("no component dmeo", "stop", "--component", "dmeo")
	w.As(Admin).Do("stop", "--reason", "it is looping")
	wide := w.Status().GetStops()[0].GetName()
	w.As(Admin).Do("stop", "--writes")
	w.Restart("full")
	w.As(Agent).Send(Read()).Is("STOPPED", Admin, "it is looping")

	w.As(Approver).Fails("rearm right", "rearm", wide, "--reason", "fine")
	w.As(Admin).Fails("give a reason", "rearm", wide)
	w.As(Admin).Fails("name one of the stops", "rearm", "--reason", "fine")
	w.Contains(w.As(Admin).Do("rearm", wide, "--reason", "fine"), "Lifted", "every change")
	w.As(Agent).Send(Read()).Is("OK")
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("STOPPED")
}

func TestAgentCanStopOnlyItselfAndNeverRearm(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Agent).Fails("stop right", "stop", "--principal", OtherAgent)
	w.As(Auditor).Fails("stop right", "stop")
	w.Contains(w.As(Agent).Do("stop"), "by agent:demo")
	w.As(Agent).Fails("only a person", "rearm", "--reason", "fine")
	w.As(Agent).Send(Read()).Is("STOPPED")
	w.As(OtherAgent).Send(Read()).Is("OK")
}

func TestStopCancelsWorkInFlightWhichStillGetsItsReceipt(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.Limits.CallsInFlight = 2 }})
	other := w.Start("full")
	w.Adapter.Hook(Hooks{
		Read: func(ctx context.Context, _ *adapterv1.ReadRequest) (*adapterv1.ReadResponse, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
		Apply: func(ctx context.Context, _ *adapterv1.ApplyRequest) (*adapterv1.ApplyResponse, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
	})
	read, commit := make(chan Answer), make(chan Answer)
	go func() { read <- w.As(Agent).Send(Read()) }()
	go func() { commit <- w.As(Agent).Send(Commit("fix", "a", "a")) }()
	w.Eventually("both are in flight", func() bool { return w.Adapter.Calls("Read")+w.Adapter.Calls("Apply") == 2 })
	w.As(Agent).Fails("limit of calls", "call", "demo", "git_branches")
	w.As(Admin).Do("stop", "--principal", OtherAgent) // a full gate still takes a stop

	other.As(Admin).Do("stop")
	(<-read).Is("STOPPED")
	if receipt := (<-commit).Is("UNVERIFIED", "a stop cancelled it").GetReceipt(); receipt.GetObservedJson() == "" {
		t.Errorf("the system was not observed: %v", receipt)
	}
}

func TestStopVoidsWhatWaitsAndWakesItsProposer(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required})
	waiting := w.As(Agent).Send(Commit("fix", "a", "a"))
	spared := w.As(OtherAgent).Send(Commit("spared", "a", "a"))
	w.Must(w.As(Approver).Approve(spared))
	woken := make(chan Answer)
	go func() { woken <- w.As(Agent).Answer(w.As(Agent).Wait(t.Context(), waiting.ProposeResponse)) }()
	w.As(Admin).Do("stop", "--principal", Agent)
	(<-woken).Is("STOPPED", "void")
	w.As(Admin).Do("rearm", "--reason", "fine")
	if w.As(Approver).Approve(waiting) == nil {
		t.Error("a void request was approved")
	}
	w.As(OtherAgent).Resume(spared).Is("VERIFIED")
}

func TestNoDispatchFollowsAStopThatCoversIt(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	replicas, agents := []*Replica{w.Replica, w.Start("full")}, []string{Agent, OtherAgent}
	running, finish := context.WithCancel(t.Context())
	var load sync.WaitGroup
	for worker := range 8 {
		load.Go(func() {
			for i := 0; running.Err() == nil; i++ {
				replicas[worker%2].As(agents[worker/4]).Send(Commit(fmt.Sprint("w", worker), "a", fmt.Sprint(i)))
			}
		})
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 25 {
		applies := w.Adapter.Calls("Apply")
		w.Eventually("changes flow", func() bool { return w.Adapter.Calls("Apply") > applies })
		time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
		replicas[random.IntN(2)].As(Admin).Do("stop", "--principal", []string{"", Agent, OtherAgent}[random.IntN(3)])
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		replicas[random.IntN(2)].As(Admin).Do("rearm", "--reason", "next")
	}
	finish()
	load.Wait()

	var stop *struct{ Scope struct{ Principal string } }
	unreceipted, dispatches := map[string]bool{}, 0
	for _, record := range w.Records(&adminv1.AuditFilter{}) {
		switch record.GetKind() {
		case "stop":
			w.Must(json.Unmarshal([]byte(record.GetDetailJson()), &stop))
		case "rearm":
			stop = nil
		case "dispatch":
			if stop != nil && strings.HasPrefix(record.GetPrincipal(), stop.Scope.Principal) {
				t.Errorf("dispatched during a stop: %v", record)
			}
			unreceipted[record.GetActionId()] = true
			dispatches++
		case "receipt":
			delete(unreceipted, record.GetActionId())
		}
	}
	if len(unreceipted) > 0 || dispatches < 25 {
		t.Errorf("of %d dispatches, these have no receipt: %v", dispatches, unreceipted)
	}
}
