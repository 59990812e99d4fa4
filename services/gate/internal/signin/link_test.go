package signin_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/signin"
)

func newLink(c *Caller) (link string, form url.Values) {
	for word := range strings.FieldsSeq(c.Do("console")) {
		if _, code, found := strings.Cut(word, "?code="); found {
			return word, url.Values{"code": {code}}
		}
	}
	return "", nil
}

func TestLinkSignsInOneBrowserOnce(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	other, b := w.Start("full"), newBrowser(w)
	want(t, "with no provider", b.visit(w.URL+"/auth/start", nil), "/signed-out")
	link, form := newLink(w.As(Approver))
	want(t, "the code as a token", whose(w, form.Get("code")), "")
	want(t, "a preview", newBrowser(w).visit(link, nil), "/welcome?"+form.Encode())
	want(t, "from another site", b.visit(w.URL+"/auth/link", form, "Sec-Fetch-Site", "cross-site"), denied)
	want(t, "a token as the code", b.visit(w.URL+"/auth/link", url.Values{"code": {w.Token(Approver)}}), expired)
	want(t, "first use", b.visit(other.URL+"/auth/link", form), "/")
	if c := b.cookies[0]; !c.HttpOnly || c.Secure || c.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %v", c)
	}
	want(t, "second use", newBrowser(w).visit(w.URL+"/auth/link", form), expired)
	token := b.token()
	w.Eventually("the cookie works", func() bool { return whose(w, token) == Approver })
	w.WithToken(token).Fails("another link", "console")
	want(t, "the cookie as a code", newBrowser(w).visit(w.URL+"/auth/link", url.Values{"code": {token}}), expired)

	for _, path := range []string{"/interlock.admin.v1.AdminService/Status", "/mcp"} {
		response, err := b.client.Post(w.URL+path, "application/json", strings.NewReader("{}"))
		w.Must(err)
		w.Must(response.Body.Close())
		want(t, "the cookie at "+path, response.Status, "401 Unauthorized")
	}
	want(t, "logout from another site", b.visit(w.URL+"/auth/logout", url.Values{}, "Sec-Fetch-Site", "cross-site"), denied)
	want(t, "logout", b.visit(w.URL+"/auth/logout", url.Values{}), "/signed-out")
	want(t, "after logout", b.token()+whose(w, token), "")
	want(t, "the token that asked", whose(w, w.Token(Approver)), Approver)
	for _, kind := range []string{"sign_in.link", "sign_in", "sign_out"} {
		if records := w.Records(&adminv1.AuditFilter{Kind: kind, Principal: Approver}); len(records) == 0 {
			t.Errorf("there is no record %s", kind)
		}
	}
}

func TestLinkIsForAPersonAndEndsWithTheirToken(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.As(Agent).Fails("only a person", "console")
	session, _ := w.As(Approver).Session(nil)
	session.Fails("only a person", "console")
	_, err := w.As(Approver).Admin.SignOut(t.Context(), &adminv1.SignOutRequest{})
	if err == nil {
		t.Error("signing out ended a token that an admin issued")
	}

	b := newBrowser(w)
	_, used := newLink(w.As(Approver))
	_, unused := newLink(w.As(Approver))
	b.visit(w.URL+"/auth/link", used)
	want(t, "before", whose(w, b.token()), Approver)
	listed, err := w.As(Admin).Admin.ListPrincipals(t.Context(), &adminv1.ListPrincipalsRequest{})
	w.Must(err)
	for _, principal := range listed.GetPrincipals() {
		if principal.GetName() == Approver {
			w.As(Admin).Do("principal", "revoke", Approver, principal.GetTokens()[0].GetId())
		}
	}
	want(t, "after", whose(w, b.token()), "")
	want(t, "the unused link", b.visit(w.URL+"/auth/link", unused), expired)
}

func TestCookieIsSecureAndCannotBePlantedUnderTLS(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Configure: func(c *config.Config) { c.PublicURL = "https://gate.test" }})
	b, request := newBrowser(w), httptest.NewRequest(http.MethodGet, "https://gate.test/", nil)
	_, form := newLink(w.As(Approver))
	b.visit(w.URL+"/auth/link", form)
	if c := b.cookies[0]; !c.Secure || c.Name != "__Host-interlock" {
		t.Errorf("the cookie is %v", c)
	}
	request.Header.Set("Cookie", "interlock=planted")
	want(t, "a planted cookie", signin.Token(request), "")
	request.AddCookie(b.cookies[0])
	want(t, "the real one", whose(w, signin.Token(request)), Approver)
}
