package console

import (
	"path"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"

	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
)

func TestAPersonSignsInApprovesUndoesStopsAndRearms(t *testing.T) {
	s := newSite(t)
	s.install.Git("branch", "fix", "main")
	proposed := s.commit("fix", "The greeting is missing", "hello.txt", "Hello\n")
	s.sees("agent:demo on demo")
	run(s.browser, click("#inbox a"))
	s.sees("The greeting is missing", "hello.txt", "Hello", "It can be undone", "Expires in")
	s.press("Approve")
	s.sees("Verified", "Receipt", "Approved by user:on-call")
	if got := s.install.Git("show", "fix:hello.txt"); got != "Hello" {
		t.Fatalf("the branch has %q", got)
	}
	if s.count(`a[href="https://traces.example/`+proposed.GetTraceId()+`"]`) != 1 {
		t.Error("there is no link to the trace")
	}

	s.press("Undo")
	s.sees("Undoes", "You proposed this, so someone else must approve it")
	s.gate.Approver.Run("approvals", "approve", path.Base(run(s.browser, chromedp.Location())), "--yes").Want(0)
	s.sees("Verified")
	if left := s.install.Git("diff", "main", "fix"); left != "" {
		t.Fatalf("the undo left %s", left)
	}

	read := func() gatev1.Code {
		return s.gate.Agent.Call("demo", "git_read_file", `{"path": "README.md"}`).GetCode()
	}
	s.press("Stop")
	s.fill("#stop input", "A drill")
	s.press("Stop everything")
	s.sees("Stopped", "A drill")
	if code := read(); code != gatev1.Code_CODE_STOPPED {
		t.Fatalf("a read during the stop got %v", code)
	}
	s.fill("#banners input", "It was a drill")
	s.press("Re-arm")
	run(s.browser, gone("#banners section"))
	if code := read(); code != gatev1.Code_CODE_UNSPECIFIED {
		t.Fatalf("a read after re-arming got %v", code)
	}

	s.open(s.gate.URL + "/audit?principal=user:on-call&kind=stop")
	s.sees("searched back to its start")
	if found := s.count("#records tr"); found != 1 {
		t.Errorf("the search for one stop found %d records", found)
	}
	s.press("Sign out")
	s.sees("Sign in with your organisation")
	if s.complained("Content Security Policy") || s.complained("Error") {
		t.Errorf("the browser complained: %q", s.logged)
	}
}

func TestALinkSignsInOnceAndGivesNoMoreRights(t *testing.T) {
	s := newSite(t)
	proposed := s.commit("fix", "", "hello.txt", "Hello\n")
	link := regexp.MustCompile(`http\S+`).FindString(s.gate.Admin.Run("console").Text())
	s.open(link)
	s.press("Open the console")
	s.sees("Signed in as user:admin")
	s.open(proposed.GetConsoleUrl())
	s.sees("You don't hold the approve right")
	s.post("/actions/"+proposed.GetActionId()+"/approve", s.digestOf(proposed))
	s.sees("That didn't go through")
	s.wantWaiting(proposed)
	s.open(link)
	s.press("Open the console")
	s.sees("was used already")
}

func TestAnIncidentIsDeclaredAndResolved(t *testing.T) {
	s := newSite(t)
	s.press("Incidents")
	s.fill(`[action="/incidents"] [name=reason]`, "Checkout is slow")
	s.press("Declare")
	s.sees("Captain", "Hand over")
	if answer := s.gate.Agent.Call("demo", "git_commit", `{"branch": "fix", "message": "m", "files": [{"path": "a", "content": "a"}]}`); answer.GetOutcome() != gatev1.Outcome_OUTCOME_REFUSED {
		t.Fatalf("a change from outside the captain's sessions got %v", answer)
	}
	s.fill(`[action$="/resolve"] input`, "A cache was cold")
	s.press("Resolve")
	s.sees("No incident is declared")
}
