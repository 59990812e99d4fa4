package notify_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestAReceiverThatHangsDelaysNothingAndLosesNothing(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		hung, well := listen(w, "hung", "webhook", ""), listen(w, "well", "webhook", "")
		gaveUp := make(chan struct{}, 10)
		hung.fail(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done(); gaveUp <- struct{}{} })
		w.Restart("full")
		ask(w, "a")
		first := hung.await(&hung.tried, 1)[0]
		w.As(Agent).Resume(w.Approved(Commit("main", "b", "c"))).Is("VERIFIED")
		const all = "action.pending action.pending action.approved action.finished"
		if well.want(all); len(gaveUp) > 0 {
			t.Error("a change, or the other receiver, waited for the attempt to end")
		}
		hung.fail(nil)
		if again := hung.want(all)[0]; again.body != first.body || again.header.Get("Webhook-Id") != first.header.Get("Webhook-Id") {
			t.Errorf("the retry differs: %+v, %+v", first, again)
		}
	})
}

func TestAnOutageOutlastsARestartAndHoldsBackAnArchive(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		hook := listen(w, "hook", "webhook", "")
		hook.fail(status(http.StatusTooManyRequests, "4"))
		w.Restart("full")
		ask(w, "a")
		ask(w, "b")
		archive := []string{"audit", "archive", w.Dir.Path("archive"), "--dir", string(w.Dir), "--before", time.Now().Format(time.RFC3339Nano)}
		const noLag = `interlock_notifications_lag_seconds{receiver="hook"} 0` + "\n"
		w.Eventually("the lag shows", func() bool {
			text := scrape(w)
			return strings.Contains(text, `interlock_notifications_attempts_total{receiver="hook",result="failed"} 1`) && !strings.Contains(text, noLag)
		})
		w.As(Admin).Fails("notifications to hook have only reached", archive...)
		hook.fail(nil)
		w.Restart("full")
		if waited := hook.want("action.pending action.pending")[0].at.Sub(hook.await(&hook.tried, 1)[0].at); waited < 4*time.Second {
			t.Errorf("Retry-After was 4s, and the retry came after %v", waited)
		}
		w.Eventually("the lag is gone", func() bool { return strings.Contains(scrape(w), noLag) })
		w.As(Admin).Do(archive...)
		ask(w, "c")
		hook.want("action.pending action.pending action.pending")
	})
}

func TestOneReplicaDeliversAndAnotherTakesOver(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		hook := listen(w, "hook", "webhook", "")
		w.Restart("full")
		ask(w, "a")
		hook.want("action.pending")
		first := w.Replica
		w.Replica = w.Start("full")
		ask(w, "b")
		w.Contains(hook.want("action.pending action.pending")[1].body, first.URL)
		w.Must(first.Stop())
		ask(w, "c")
		if late := hook.want(strings.Repeat("action.pending ", 3)); late[2].at.Sub(late[1].at) > 14*time.Second {
			t.Error("the lease was not handed back")
		}

		// This is what a replica that was killed leaves behind.
		w.Must(w.Stop())
		lapses := time.Now().Add(3 * time.Second)
		w.SQL(fmt.Sprint("UPDATE receivers SET holder = 'dead', held_until = ", lapses.UnixMicro()))
		w.Restart("full")
		ask(w, "d")
		if hook.want(strings.Repeat("action.pending ", 4))[3].at.Before(lapses) {
			t.Error("it delivered under another's lease")
		}
	})
}

func TestAMessageRefusedForGoodIsRecordedAndPassed(t *testing.T) {
	EachEngine(t, Options{}, func(_ *testing.T, w *World) {
		hook := listen(w, "hook", "webhook", "")
		hook.fail(status(http.StatusUnprocessableEntity, ""))
		w.Restart("full")
		refused := ask(w, "a")
		seq := hook.await(&hook.tried, 1)[0].Data["seq"]
		hook.fail(nil)
		w.Must(w.As(Approver).Approve(refused))
		hook.want("action.approved")
		w.Contains(w.Records(&adminv1.AuditFilter{Kind: "notification.refusal"})[0].GetDetailJson(), "HTTP 422", fmt.Sprint(`"seq":`, seq))
		w.Contains(w.As(Auditor).Do("audit", "verify"), "is whole")
	})
}
