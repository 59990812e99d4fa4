package server_test

import (
	"net/http"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestProposeApproveAndResumeOnThreeReplicas(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Policy: Required, Database: testbed.PostgresURL(t)})
	second, third := w.Start("full"), w.Start("full")
	waiting := w.As(Agent).Send(Commit("fix", "a", "a")).Is("NEEDS_APPROVAL")
	w.Must(w.Stop())
	w.Must(second.As(Approver).Approve(waiting))
	third.As(Agent).Resume(waiting).Is("VERIFIED")
	second.As(Agent).Resume(waiting).Is("VERIFIED")
	w.WantApplies(1)
}

func TestEveryKindOfControlReachesEveryReplica(t *testing.T) {
	t.Parallel()
	for name, route := range map[string]func(testing.TB, string) string{
		"direct":           func(_ testing.TB, url string) string { return url },
		"behind PgBouncer": testbed.PgBouncer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{Database: route(t, testbed.PostgresURL(t))})
			other := w.Start("full")
			becomes := func(verdict string) {
				w.Eventually("the other replica answers "+verdict, func() bool { return other.As(Agent).Send(Read()).Verdict() == verdict })
			}
			other.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
			w.As(Admin).Do("stop")
			becomes("STOPPED")
			w.As(Admin).Do("rearm", "--reason", "over")
			w.As(Admin).Do("component", "demote", "demo")
			becomes("UNKNOWN_COMPONENT")
			w.As(Admin).Do("component", "promote", "demo")
			w.SetPolicy(Standing(`tools: ["git_*"]`, `tools: [git_log]`), "")
			becomes("NOT_GRANTED")
			w.As(Admin).Do("principal", "revoke", Agent)
			w.Eventually("the token is refused", func() bool {
				_, err := other.As(Agent).Gate.Propose(t.Context(), Read())
				return err != nil
			})
			w.As(Admin).Do("panic")
			<-other.Ended
		})
	}
}

func TestWithPostgresDownReadsGoOnAndTheirRecordsArriveLater(t *testing.T) {
	t.Parallel()
	database := testbed.PrivatePostgres(t)
	url, grace := database.URL(t), time.Hour
	w := New(t, Options{Configure: func(c *config.Config) { c.Store.URL, c.Store.Grace = url, grace }})
	grace = 200 * time.Millisecond
	impatient := w.Start("full")
	ready := func(r *Replica) bool {
		reply, err := http.Get(r.URL + "/readyz")
		w.Must(err)
		w.Must(reply.Body.Close())
		return reply.StatusCode == http.StatusOK
	}

	database.Crash(t)
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("AUDIT_UNAVAILABLE")
	for range 20 {
		w.As(Agent).Send(Read()).Is("OK")
	}
	w.Eventually("a replica past its grace is not ready", func() bool { return !ready(impatient) && ready(w.Replica) })
	impatient.As(OtherAgent).Send(Read()).Is("AUDIT_UNAVAILABLE")
	w.WantApplies(0)

	database.Start(t)
	w.Eventually("both have recovered", func() bool { return ready(impatient) && w.Status().GetStoreError() == "" })
	w.As(Agent).Send(Commit("fix", "a", "a")).Is("VERIFIED")
	if reads := len(w.Records(&adminv1.AuditFilter{Kind: "read", Principal: Agent})); reads != 20 {
		t.Errorf("the log has %d of 20 reads", reads)
	}
	w.As(Auditor).Do("audit", "verify")
}

func TestShutdownWaitsForTheReceiptOfADispatchedChange(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Database: testbed.PostgresURL(t)})
	other, release := w.Start("full"), w.Adapter.HoldApplies()
	go func() { _, _ = other.As(Agent).Gate.Propose(t.Context(), Commit("fix", "a", "a")) }() // Stop hangs up on it
	w.Eventually("the change is in flight", func() bool { return w.Adapter.Calls("Apply") == 1 })
	time.AfterFunc(100*time.Millisecond, release)
	w.Must(other.Stop())
	if receipts := w.Records(&adminv1.AuditFilter{Kind: "receipt", Principal: Agent, Outcome: "VERIFIED"}); len(receipts) != 1 {
		t.Errorf("the receipts are %v", receipts)
	}
}
