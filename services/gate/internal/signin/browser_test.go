package signin_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
)

func TestPersonSignsInAndApprovesThroughAGroup(t *testing.T) {
	t.Parallel()
	w, p := withProvider(t, nil)
	alice, bob := newBrowser(w), newBrowser(w)
	want(t, "alice", alice.visit(alice.authorize("alice", "/approvals/1?x=y"), nil), "/approvals/1?x=y")
	p.Rotate()
	want(t, "bob, after a new key", bob.signIn("bob"), "/")
	asked := w.As(Agent).Send(Commit("fix", "a", "a")).Is("NEEDS_APPROVAL")
	if w.WithToken(bob.token()).Approve(asked) == nil {
		t.Error("bob approved without the group")
	}
	w.Must(w.WithToken(alice.token()).Approve(asked))
	w.Start("full").As(Agent).Resume(asked).Is("VERIFIED")
	w.Contains(w.Records(&adminv1.AuditFilter{Kind: "sign_in", Principal: "user:alice"})[0].GetDetailJson(), "oncall", "id-alice", "browser")

	w.As(Admin).Do("principal", "revoke", "user:alice")
	want(t, "revoked", whose(w, alice.token()), "")
	want(t, "barred", alice.signIn("alice"), denied)
	w.As(Admin).Do("principal", "readmit", "user:alice")
	alice.signIn("alice")
	want(t, "readmitted", whose(w, alice.token()), "user:alice")
}

func TestGroupOfAnyLiveSignInQualifiesACaptain(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, nil)
	w.As(Admin).Do("principal", "add", "user:alice") // an older token, with no groups
	b := newBrowser(w)
	b.signIn("alice")
	w.Contains(w.WithToken(b.token()).Do("incident", "declare", "--zone", "dev", "--reason", "down"), "user:alice")
}

func TestSignInCanEndOnAnotherReplicaAndHasABoundedLife(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, func(c *config.Config) { c.PublicURL, c.SignIn.Life = "http://gate.test", 4*time.Second })
	b, other := newBrowser(w), w.Start("full")
	want(t, "the callback", b.visit(strings.Replace(b.authorize("alice", "/"), "http://gate.test", other.URL, 1), nil), "/")
	token := b.token()
	w.Eventually("it works", func() bool { return whose(w, token) == "user:alice" })
	w.Eventually("it has ended", func() bool { return whose(w, token) == "" })
}

func TestCallbackWorksOnlyInTheBrowserThatBegan(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, nil)
	first, second := newBrowser(w), newBrowser(w)
	back := first.authorize("alice", "/")
	own, err := url.Parse(second.authorize("bob", "/"))
	w.Must(err)
	want(t, "another's state", second.visit(back, nil), expired)
	stolen, err := url.Parse(first.authorize("alice", "/"))
	w.Must(err)
	own.RawQuery = url.Values{"state": own.Query()["state"], "code": stolen.Query()["code"]}.Encode()
	want(t, "another's code", second.visit(own.String(), nil), expired)
	want(t, "the cookie", second.token(), "")
	want(t, "its own, with a second attempt open", first.visit(back, nil), "/")
	want(t, "again", first.visit(back, nil), expired)
	want(t, "a stranger", second.signIn("mallory"), denied)
}

func TestNextIsAlwaysLocal(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, nil)
	for _, next := range []string{"", "https://evil.test", "//evil.test", `/\evil.test`, "/\t/evil.test", `/a/../\evil.test`, "evil", "/auth/start"} {
		b := newBrowser(w)
		want(t, next, b.visit(b.authorize("alice", next), nil), "/")
	}
}

func TestBadIDTokenSignsNobodyIn(t *testing.T) {
	t.Parallel()
	w, p := withProvider(t, func(c *config.Config) { c.SignIn.Provider.NameClaim = "email" })
	for why, claims := range map[string]map[string]any{
		"unverified": {"email_verified": false}, "not said": {"email_verified": nil}, "no name": {"email": nil}, "odd name": {"email": "a:b *"},
		"nonce": {"nonce": "other"}, "audience": {"aud": "other"}, "party": {"azp": "other"}, "issuer": {"iss": "https://other.test"},
		"expired": {"exp": time.Now().Unix() - 5}, "groups": {"groups": []any{1}},
	} {
		p.AddUser("carol")
		p.SetClaims("carol", claims)
		b := newBrowser(w)
		want(t, why, b.signIn("carol")+b.token(), denied)
	}
	b := newBrowser(w)
	b.signIn("alice")
	want(t, "a good one", whose(w, b.token()), "user:alice@example.com")
	w.Eventually("a failure is recorded", func() bool { return len(w.Records(&adminv1.AuditFilter{Kind: "sign_in.failure"})) > 0 })
}

func TestProviderThatMisnamesItselfIsNotUsed(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, func(c *config.Config) { c.SignIn.Provider.Issuer += "/" })
	want(t, "start", newBrowser(w).visit(w.URL+"/auth/start", nil), "/signed-out?problem=provider")
}

func TestOldestSignInMakesRoom(t *testing.T) {
	t.Parallel()
	w, _ := withProvider(t, nil)
	var tokens []string
	for b := newBrowser(w); len(tokens) < 33; tokens = append(tokens, b.token()) {
		b.signIn("bob")
	}
	want(t, "the first and second", whose(w, tokens[0])+whose(w, tokens[1]), "user:bob")
}
