package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/interlock/interlock/e2e/harness"
	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func (s site) digestOf(proposed *gatev1.ProposeResponse) string {
	s.t.Helper()
	found, err := s.gate.Approver.SDK().Admin.GetAction(s.t.Context(), &adminv1.GetActionRequest{ActionId: proposed.GetActionId()})
	harness.Must(s.t, err)
	return found.GetAction().GetDigest()
}

// post submits a form to the gate from whatever page is open.
func (s site) post(path, digest string) {
	s.t.Helper()
	form := fmt.Sprintf(`<form method="post" action="%s%s"><input type="hidden" name="digest" value="%s"><button>Send it</button></form>`, s.gate.URL, path, digest)
	run(s.browser, chromedp.Evaluate[string](fmt.Sprintf(`document.body.innerHTML = %q`, form)))
	s.press("Send it")
}

func TestAnAgentsTextStaysVisibleText(t *testing.T) {
	s := newSite(t)
	const markup = `</blockquote><img id="planted" src="/x"><script>document.title="planted"</script> <!channel> <@U123>`
	proposed := s.commit("fix", markup+" safe\u202etxt.exe", "<b id=planted>.txt", markup+"\nadmin\u202e \u2066// off\u2069\u200b\n+++ b/harmless.txt\n")
	for _, page := range []string{"/", "/approvals", "/audit", "/actions/" + proposed.GetActionId()} {
		s.open(s.gate.URL + page)
		if source := run(s.browser, chromedp.Evaluate[string](`document.body.textContent`)); s.count("#planted, body script") > 0 || strings.ContainsAny(source, "\u202e\u2066\u2069\u200b") {
			t.Errorf("%s has the agent's markup or unseen characters", page)
		}
	}
	s.sees(markup+` safe\u202etxt.exe`, `admin\u202e \u2066// off\u2069\u200b`, "<b id=planted>.txt")
	if files := s.count(".diff"); files != 1 {
		t.Errorf("one file shows as %d", files)
	}

	// Were markup ever let through, the content policy would still not run it.
	run(s.browser, chromedp.Evaluate[bool](`!!document.body.appendChild(Object.assign(document.createElement("script"), {text: "document.body.id = 'planted'"}))`))
	if s.count("#planted") > 0 {
		t.Error("an inline script ran")
	}
}

func TestOnlyTheConsolesOwnPageCanApprove(t *testing.T) {
	s := newSite(t)
	proposed, other := s.commit("fix", "", "hello.txt", "Hello\n"), s.commit("other", "", "hello.txt", "Goodbye\n")
	approve := "/actions/" + proposed.GetActionId() + "/approve"
	// Another port of the same host gets the cookie sent, so SameSite is no help here.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><iframe src=%q></iframe>`, proposed.GetConsoleUrl())
	}))
	defer elsewhere.Close()

	s.open(elsewhere.URL)
	harness.Await(t, "the frame's refusal", func() bool { return s.complained("frame-ancestors") })
	s.post(approve, s.digestOf(proposed))
	s.sees("cross-origin request")
	s.wantWaiting(proposed)

	for _, digest := range []string{s.digestOf(other), ""} {
		s.post(approve, digest)
		s.sees("That didn't go through")
		s.wantWaiting(proposed)
	}

	s.post(approve, s.digestOf(proposed))
	s.sees("Verified")
}

func TestAPageThatIsOutOfDateChangesNothing(t *testing.T) {
	s := newSite(t)
	proposed := s.commit("fix", "", "hello.txt", "Hello\n")
	s.wantWaiting(proposed)
	moved := s.install.Git("commit-tree", "-p", "main", "-m", "Meanwhile", "main^{tree}")
	s.install.Git("branch", "fix", moved)
	s.press("Approve")
	s.sees("Not run")
	if got := s.install.Git("rev-parse", "fix"); got != moved {
		t.Errorf("the branch moved to %s", got)
	}
}

func TestALongChangeMustBeShownWholeToBeApproved(t *testing.T) {
	s := newSite(t)
	s.open(s.commit("fix", "", "long.txt", strings.Repeat("same\n", 2000)+"the last line\n").GetConsoleUrl())
	s.sees("more lines aren't shown")
	if s.count(`[action$="/approve"]`) > 0 {
		t.Error("part of a change can be approved")
	}
	s.press("Show the whole change, to approve it")
	s.sees("the last line")
	s.press("Approve")
	s.sees("Verified")
}
