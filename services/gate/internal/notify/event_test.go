package notify_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestEachEventIsToldInOrderWithALinkAndNoContent(t *testing.T) {
	EachEngine(t, Options{}, func(t *testing.T, w *World) {
		ask(w, "before-the-receivers")
		hook, slack := listen(w, "hook", "webhook", ""), listen(w, "chat", "slack", "")
		few := listen(w, "few", "webhook", "events: [stop.rearmed, panic.raised]")
		w.Restart("full")

		w.As(Agent).Send(Read()).Is("OK")
		w.As(Agent).Send(Commit("fix", "standing", "customer-row")).Is("VERIFIED")
		request := Commit("main", "a", "customer-row")
		request.Reason = "customer-reason"
		overtaken, done := w.Approved(Commit("main", "a", "customer-other")), w.Approved(request)
		w.As(Agent).Resume(done).Is("VERIFIED")
		w.As(Agent).Resume(overtaken).Is("STATE_CHANGED")
		w.As(Approver).Do("approvals", "reject", ask(w, "b").GetActionId(), "--reason", "customer-rejection")
		w.As(Approver).Do("incident", "declare", "--zone=dev", "--reason=checkout is down")
		w.As(Approver).Do("incident", "transfer", Second)
		w.As(Second).Do("incident", "accept")
		w.As(Second).Do("incident", "resolve")
		w.As(Admin).Do("stop", "--principal", Agent)
		w.As(Admin).Do("stop", "--principal", Agent) // the same stop again
		w.As(Admin).Do("rearm", "--reason", "over")
		w.As(Admin).Do("panic", "--reason", "leaked token")
		<-w.Ended // and no gate runs after it

		got := hook.want(`action.routine action.pending action.approved action.pending action.approved action.finished action.finished
			action.pending action.rejected incident.declared incident.handover incident.handover incident.resolved
			stop.tripped action.void stop.rearmed panic.raised`)
		few.want("stop.rearmed panic.raised")
		link := w.URL + "/actions/" + done.GetActionId()
		w.Contains(got[4].body, `"url":"`+link+`"`, `"by":"user:approver"`, `"proposer":"agent:demo"`, `"approvals":1`, `"tool":"git_commit"`, `"targets":["`)
		w.Contains(got[5].body, `"outcome":"VERIFIED"`)
		w.Contains(got[6].body, `"code":"STATE_CHANGED"`)
		w.Contains(got[9].body, w.URL+`/incidents"`, `"zones":["dev"]`, "checkout is down")
		w.Contains(got[13].body, w.URL+`/"`, `"scope":{"principal":"agent:demo"}`)
		chat := slack.await(&slack.taken, len(got)-1)
		w.Contains(chat[0].body, "Approval needed: git_commit on demo") // not the routine change
		w.Contains(chat[4].body, "Finished, VERIFIED", "<"+link+"|")
		for _, m := range append(got, chat...) {
			for _, private := range []string{"customer-", "token\":", "digest", "button"} {
				if strings.Contains(m.body, private) {
					t.Errorf("%s in %s", private, m.body)
				}
			}
		}
	})
}

func TestAnExpiryIsToldAndReasonsAreQuotedOnRequest(t *testing.T) {
	EachEngine(t, Options{Configure: func(c *config.Config) { c.Approvals.RequestLife = time.Second }}, func(_ *testing.T, w *World) {
		hook, slack := listen(w, "hook", "webhook", "quote_reasons: true"), listen(w, "chat", "slack", "quote_reasons: true")
		w.Restart("full")
		request := Commit("main", "a", "b")
		request.Reason = "<!channel> \u202eurgent"
		w.As(Agent).Send(request).Is("NEEDS_APPROVAL")
		w.Contains(hook.want("action.pending action.expired")[0].body, `"reason":"<!channel>`)
		w.Contains(slack.await(&slack.taken, 1)[0].body, `&lt;!channel&gt; \\u202eurgent`)
	})
}

func TestTheManualsProgramVerifiesASignature(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	hook := listen(w, "hook", "webhook", "")
	w.Restart("full")
	next := "whsec_" + strings.Repeat("efgh", 8)
	w.Must(os.WriteFile(w.Dir.Path("key"), []byte(next+"\n"+signingKey+"\n"), 0o600))
	ask(w, "a")
	m := hook.want("action.pending")[0]
	page, err := os.ReadFile("../../../../docs/notifications.md")
	w.Must(err)
	_, program, _ := strings.Cut(string(page), "```python\n")
	program, _, _ = strings.Cut(program, "```")
	program += "import sys; a = sys.argv; print(verify(a[1], dict(zip(['webhook-id', 'webhook-timestamp', 'webhook-signature'], a[2:])), a[5].encode()))"
	for _, c := range [][3]string{{signingKey, m.body, "True"}, {next, m.body, "True"}, {next, m.body + " ", "False"}, {"whsec_AAAA", m.body, "False"}} {
		said, err := exec.Command("python3", "-c", program, c[0], m.header.Get("Webhook-Id"), m.header.Get("Webhook-Timestamp"), m.header.Get("Webhook-Signature"), c[1]).CombinedOutput()
		w.Contains(string(said), c[2])
		w.Must(err)
	}
}
