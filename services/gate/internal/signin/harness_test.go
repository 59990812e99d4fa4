package signin_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/signin"
)

// browser keeps cookies, and stops at each redirect.
type browser struct {
	w      *World
	client *http.Client
	// cookies are those that the last answer set.
	cookies []*http.Cookie
}

func newBrowser(w *World) *browser {
	jar, err := cookiejar.New(nil)
	w.Must(err)
	return &browser{w: w, client: &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// visit posts the form, if there is one, and returns where the answer leads.
func (b *browser) visit(address string, form url.Values, header ...string) string {
	b.w.T.Helper()
	request, err := http.NewRequest(map[bool]string{true: "GET", false: "POST"}[form == nil], address, strings.NewReader(form.Encode()))
	b.w.Must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	response, err := b.client.Do(request)
	b.w.Must(err)
	b.w.Must(response.Body.Close())
	b.cookies = response.Cookies()
	return response.Header.Get("Location")
}

func (b *browser) token() string {
	request, err := http.NewRequest(http.MethodGet, b.w.URL, nil)
	b.w.Must(err)
	for _, cookie := range b.client.Jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
	return signin.Token(request)
}

// authorize returns the URL to which the provider sends the browser back.
func (b *browser) authorize(user, next string) string {
	return b.visit(b.visit(b.w.URL+"/auth/start?next="+url.QueryEscape(next), nil), url.Values{"user": {user}})
}

func (b *browser) signIn(user string) string { return b.visit(b.authorize(user, "/"), nil) }

// withProvider has alice, who may approve through her group, and bob, who may not.
func withProvider(t *testing.T, configure func(*config.Config)) (*World, *testbed.Provider) {
	p := testbed.OIDC(t)
	p.AddUser("alice", "oncall", "All Staff")
	p.AddUser("bob")
	return New(t, Options{Policy: Edited(Required, `"user:second"`, `"group:oncall"`), Settings: p.Settings(), Configure: configure}), p
}

// whose returns "" for a token that is refused.
func whose(w *World, token string) string {
	status, _ := w.WithToken(token).Admin.Status(w.T.Context(), &adminv1.StatusRequest{})
	return status.GetPrincipal()
}

func want(t *testing.T, what, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %q, want %q", what, got, wanted)
	}
}

const (
	expired = "/signed-out?problem=expired"
	denied  = "/signed-out?problem=denied"
)
