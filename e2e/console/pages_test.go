package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/interlock/interlock/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of every page")

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: checkout
          image: registry.example/checkout:2.14.0
          resources:
            limits:
              memory: 512Mi
`

const unnamedControls = `[...document.querySelectorAll("a, button, input:not([type=hidden])")]
	.filter((e) => !(e.textContent.trim() || e.ariaLabel || e.labels?.length)).length`

func TestEveryPageFitsAndHasAStop(t *testing.T) {
	s := newSite(t)
	done := s.commit("deploy", "Add the checkout service.", "apps/checkout.yaml", deployment)
	s.open(done.GetConsoleUrl())
	s.press("Approve")
	s.sees("Verified")
	for _, tool := range []string{"git_read_file", "git_read_file", "git_push"} {
		s.gate.Agent.Call("demo", tool, `{"path": "README.md"}`)
	}
	waiting := s.commit("deploy", "Checkout has been killed for memory 14 times since 2.14.0 went out. This goes back to 2.13.2 and doubles the limit.",
		"apps/checkout.yaml", strings.NewReplacer("2.14.0", "2.13.2", "512Mi", "1Gi").Replace(deployment))
	check := func(name, path string) {
		s.open(s.gate.URL + path)
		if name != "signed-out" && s.count(`header [popovertarget=stop].danger`) != 1 {
			t.Errorf("%s has no stop", name)
		}
		if unnamed := run(s.browser, chromedp.Evaluate[int](unnamedControls)); unnamed > 0 || s.count("h1") != 1 {
			t.Errorf("%s has %d controls with no name, and %d main headings", name, unnamed, s.count("h1"))
		}
		for _, width := range []int64{360, 1200} {
			run(s.browser, chromedp.EmulateViewport(width, 640))
			if got := run(s.browser, chromedp.Evaluate[int64](`document.documentElement.scrollWidth`)); got > width {
				t.Errorf("%s is %d wide on a screen of %d", name, got, width)
			}
			s.photograph(fmt.Sprint(name, "-", width))
		}
	}
	for name, path := range map[string]string{
		"overview": "/", "approvals": "/approvals", "approval": "/actions/" + waiting.GetActionId(), "receipt": "/actions/" + done.GetActionId(),
		"actions": "/actions", "audit": "/audit", "components": "/components", "problem": "/actions/none", "signed-out": "/signed-out?problem=expired",
	} {
		check(name, path)
	}
	s.gate.Approver.Run("incident", "declare", "--reason", "Checkout is failing").Want(0)
	s.gate.Approver.Run("stop", "--reason", "Until we know why").Want(0)
	check("incidents", "/incidents")
}

func (b *browser) photograph(name string) {
	if *screenshots == "" {
		return
	}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		harness.Must(b.t, err)
		harness.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
	}
}
