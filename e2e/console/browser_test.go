// Package console tests the gate's web pages in real Chromium.
package console

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/interlock/interlock/e2e/harness"
	"github.com/interlock/interlock/internal/testbed"
)

func TestMain(m *testing.M) { harness.Main(m) }

const patience = 30 * time.Second

type browser struct {
	t   *testing.T
	tab context.Context //nolint:containedctx // it is how the library names a tab

	mu     sync.Mutex
	logged []string
}

// newBrowser starts a Chromium that can reach nothing but loopback.
func newBrowser(t *testing.T) *browser {
	t.Helper()
	process, end := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(end)
	tab, closeTab := chromedp.NewContext(process)
	t.Cleanup(closeTab)
	b := &browser{t: t, tab: tab}
	messages := chromedp.Console(tab)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.logged = append(b.logged, message.Text)
			b.mu.Unlock()
		}
	}()
	return b
}

// complained reports whether the browser's own console has had a phrase.
func (b *browser) complained(phrase string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.logged, func(message string) bool { return strings.Contains(message, phrase) })
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%v, on the page:\n%s", err, b.text())
	}
	return result
}

func (b *browser) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// press clicks with the mouse on the button or link whose text starts so.
func (b *browser) press(label string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.Search(fmt.Sprintf(`(//button|//a)[starts-with(normalize-space(), %q)][1]`, label))))
}

// text is empty while a page is loading.
func (b *browser) text() string {
	ctx, cancel := context.WithTimeout(b.tab, 5*time.Second)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? document.body.innerText : ""`))
	return text
}

// sees waits, without reloading, until the page shows every phrase.
func (b *browser) sees(phrases ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		text := b.text()
		missing := slices.IndexFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
		if missing < 0 {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("the page lacks %q:\n%s", phrases[missing], text)
		}
	}
}

func (b *browser) count(selector string) int {
	b.t.Helper()
	return run(b, chromedp.Evaluate[int](fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)))
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func gone(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.WaitNotPresent(chromedp.CSS(selector))
}
