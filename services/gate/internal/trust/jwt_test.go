package trust_test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	adminv1 "github.com/interlock/interlock/gen/interlock/admin/v1"
	gatev1 "github.com/interlock/interlock/gen/interlock/gate/v1"
	"github.com/interlock/interlock/internal/testbed"
	"github.com/interlock/interlock/services/gate/internal/config"
	. "github.com/interlock/interlock/services/gate/internal/gatetest"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

var botPolicy = Edited(Required, `"agent:other"`, `"group:bots"`)

func withIssuer(t *testing.T) (*World, *testbed.Provider) {
	p := testbed.OIDC(t)
	return New(t, Options{Policy: botPolicy, Settings: fmt.Sprintf(`sign_in:
  issuers:
    - name: ci
      issuer: %s
      audiences: [gate]
      advertise: true
      agents:
        - {subject: "job:*", principal: "agent:ci/*", groups: [bots]}
        - {subject: guest, principal: "agent:guest"}
`, p.URL)}), p
}

func job(p *testbed.Provider, more map[string]any) string {
	claims := map[string]any{"aud": "gate", "sub": "job:fix"}
	maps.Copy(claims, more)
	return p.Sign(claims)
}

func refused(w *World, r *Replica, token, why string) {
	w.T.Helper()
	_, err := r.WithToken(token).Gate.ListTools(w.T.Context(), &gatev1.ListToolsRequest{})
	w.WantError(err, codes.Unauthenticated, why)
}

const listTools = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`

func post(w *World, client *http.Client, address, token, body string) (string, http.Header) {
	w.T.Helper()
	request, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	w.Must(err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	w.Must(err)
	text, err := io.ReadAll(response.Body)
	w.Must(err)
	w.Must(response.Body.Close())
	return response.Status + string(text), response.Header
}

const statusPath = adminv1.AdminService_Status_FullMethodName

func TestJWTSignsAnAgentInOnEveryEntrance(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	answer, _ := post(w, http.DefaultClient, w.URL+"/mcp", job(p, map[string]any{"sub": "job:mcp"}), listTools)
	w.Contains(answer, "git_read_file")
	answer, _ = post(w, http.DefaultClient, w.URL+statusPath, job(p, map[string]any{"sub": "job:http"}), "{}")
	w.Contains(answer, "agent:ci/http")
	var calls sync.WaitGroup
	for range 20 {
		caller := w.WithToken(job(p, nil))
		calls.Go(func() { caller.Send(Read()) })
	}
	calls.Wait()
	w.WithToken(job(p, nil)).Send(Read()).Is("OK")
	if records := w.Records(&adminv1.AuditFilter{Kind: "sign_in", Principal: "agent:ci/fix"}); len(records) != 1 || p.KeyFetches() != 1 {
		t.Errorf("%d fetches of keys, and these records: %v", p.KeyFetches(), records)
	}
}

func TestBadJWTIsRefused(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	good := strings.Split(job(p, nil), ".")
	payload, err := base64.RawURLEncoding.DecodeString(good[1])
	w.Must(err)
	public, err := x509.MarshalPKIXPublicKey(p.PublicKey().Key)
	w.Must(err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: jose.JSONWebKey{Key: public, KeyID: p.PublicKey().KeyID}}, nil)
	w.Must(err)
	signed, err := signer.Sign(payload)
	w.Must(err)
	symmetric, err := signed.CompactSerialize()
	w.Must(err)
	other := strings.Split(job(p, map[string]any{"sub": "job:other"}), ".")
	for _, c := range [][2]string{
		{job(p, map[string]any{"exp": time.Now().Unix() - 5}), "expired"},
		{job(p, map[string]any{"exp": json.Number("0")}), "expired"},
		{job(p, map[string]any{"nbf": time.Now().Unix() + 900}), "nbf"},
		{job(p, map[string]any{"iss": "https://other.test"}), "not trusted"},
		{job(p, map[string]any{"aud": "other"}), "another audience"},
		{job(p, map[string]any{"aud": []string{}}), "another audience"},
		{job(testbed.OIDC(t), map[string]any{"iss": p.URL}), "doesn't publish the key"},
		{good[0] + "." + other[1] + "." + good[2], "signature"},
		{base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".", "not a JWT signed"},
		{symmetric, "not a JWT signed"},
		{job(p, map[string]any{"pad": strings.Repeat("x", 16<<10)}), "too long"},
	} {
		refused(w, w.Replica, c[0], c[1])
	}
}

func TestCachedJWTExpires(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	brief := job(p, map[string]any{"exp": time.Now().Unix() + 4})
	w.WithToken(brief).Send(Read()).Is("OK")
	time.Sleep(4 * time.Second)
	refused(w, w.Replica, brief, "expired") // though it was cached, and its agent is still enrolled
}

func TestIssuerYieldsOnlyTheAgentsAndGroupsOfItsRules(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	for _, subject := range []string{"user:admin", "system:gate", "agent:demo", "job:", "guest2"} {
		refused(w, w.Replica, job(p, map[string]any{"sub": subject}), "no rule")
	}
	refused(w, w.Replica, job(p, map[string]any{"sub": "job:user:admin"}), "must be agent:NAME")
	w.As(Admin).Do("principal", "add", "agent:guest", "--group", "bots")
	if answer := w.WithToken(job(p, map[string]any{"sub": "guest", "groups": []string{"bots"}})).Send(Read()); answer.Verdict() == "OK" {
		t.Error("the agent got a group that its rule doesn't give")
	}
}

func TestNewKeyNeedsNoRestartAndBlocksNoOtherCaller(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	conn, err := grpc.NewClient(w.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials())) // one for all, as from a proxy
	w.Must(err)
	defer func() { w.Must(conn.Close()) }()
	call := func(token string) error {
		_, err := gatev1.NewGateServiceClient(conn).ListTools(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), &gatev1.ListToolsRequest{})
		return err
	}
	old := job(p, nil)
	w.Must(call(old))
	p.Rotate()
	release, fresh, done := p.HoldKeys(), job(p, nil), make(chan error)
	for range 17 {
		go func() { done <- call(fresh) }()
	}
	w.WantError(<-done, codes.ResourceExhausted, "limit")
	w.Eventually("the gate asks for keys", func() bool { return p.KeyFetches() == 2 })
	w.Must(call(w.Token(Agent)))
	w.Must(call(old))
	release()
	for range 16 {
		w.Must(<-done)
	}
	if p.KeyFetches() != 2 {
		t.Errorf("the keys were fetched %d times", p.KeyFetches())
	}
	refused(w, w.Replica, old, "doesn't publish the key")
}

func TestIssuerThatIsDownLetsNobodyIn(t *testing.T) {
	t.Parallel()
	p := testbed.OIDC(t)
	w := New(t, Options{Settings: fmt.Sprintf(`sign_in: {issuers: [{name: ci, issuer: "%s", jwks_url: "%[1]s/gone", audiences: [gate], agents: [{subject: "*", principal: "agent:demo"}]}]}`, p.URL)})
	_, err := w.WithToken(job(p, nil)).Gate.ListTools(t.Context(), &gatev1.ListToolsRequest{})
	w.WantError(err, codes.Unavailable, "keys can't be fetched")
	w.As(Agent).Send(Read()).Is("OK")
}

func TestEnrolledAgentsChangeRunsOnAnyReplicaUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	other, token := w.Start("full"), job(p, nil)
	propose := func(branch string) Answer {
		request := Commit(branch, "a", "a")
		request.RunWhenApproved = true
		return w.WithToken(token).Send(request).Is("NEEDS_APPROVAL")
	}
	first, second := propose("first"), propose("second")
	w.Must(other.As(Approver).Approve(first))
	w.Eventually("it has run", func() bool { return other.WithToken(job(p, nil)).Resume(first).Verdict() == "VERIFIED" })

	other.As(Admin).Do("principal", "revoke", "agent:ci/fix")
	refused(w, other, token, "revoked")
	refused(w, other, job(p, nil), "revoked")
	w.Contains(other.As(Admin).Do("principal", "list"), "barred")
	other.As(Admin).Do("principal", "readmit", "agent:ci/fix")
	other.WithToken(token).Send(Read()).Is("OK")
	_ = other.As(Approver).Approve(second) // whether or not this is taken, the change must not run
	time.Sleep(time.Second)
	w.WantApplies(1)

	other.As(Admin).Do("principal", "revoke", "agent:ci/fix", enrolment(w, other))
	refused(w, other, token, "revoked")
}

func enrolment(w *World, r *Replica) string {
	listed, err := r.As(Admin).Admin.ListPrincipals(w.T.Context(), &adminv1.ListPrincipalsRequest{})
	w.Must(err)
	return listed.GetPrincipals()[0].GetTokens()[0].GetId()
}

func TestMCPPointsToItsResourceMetadata(t *testing.T) {
	t.Parallel()
	w, p := withIssuer(t)
	for _, path := range []string{"/mcp", "/mcp/propose"} {
		answer, header := post(w, http.DefaultClient, w.URL+path, "", listTools)
		address := w.URL + "/.well-known/oauth-protected-resource" + path
		w.Contains(answer+header.Get("WWW-Authenticate"), "401", `Bearer resource_metadata="`+address+`"`)
		response, err := http.Get(address)
		w.Must(err)
		text, err := io.ReadAll(response.Body)
		w.Must(err)
		w.Must(response.Body.Close())
		w.Contains(string(text), `"resource":"`+w.URL+path+`"`, `"authorization_servers":["`+p.URL+`"]`)
	}
}

func BenchmarkCachedJWT(b *testing.B) {
	p, c := testbed.OIDC(b), config.Default()
	c.SignIn.Issuers = []config.Issuer{{Name: "ci", Issuer: p.URL, Audiences: []string{"gate"}, Agents: []config.AgentRule{{Subject: "*", Principal: Agent}}}}
	agents, err := trust.NewAgents(c, slog.Default())
	if err != nil {
		b.Fatal(err)
	}
	token := job(p, nil)
	testbed.Eventually(b, "it has keys", func() bool { _, err := agents.ByJWT(b.Context(), token); return err == nil })
	for b.Loop() {
		if _, err := agents.ByJWT(b.Context(), token); err != nil {
			b.Fatal(err)
		}
	}
}
