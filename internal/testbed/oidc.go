package testbed

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// The one client that a provider knows.
const (
	OIDCClient = "interlock"
	oidcSecret = "the client/secret"
)

// Provider is an OIDC provider on loopback, with the authorization code flow (PKCE is
// required) and the device flow. Its pages ask for a user's name and no password.
type Provider struct {
	// URL is also the issuer.
	URL string

	t          testing.TB
	secretFile string
	mu         sync.Mutex
	key        jose.JSONWebKey
	users      map[string]map[string]any
	grants     map[string]*grant
	fetches    int
	held       chan struct{}
}

// OIDC starts a provider that ends with the test.
func OIDC(t testing.TB) *Provider {
	t.Helper()
	p := &Provider{t: t, secretFile: filepath.Join(t.TempDir(), "secret"), users: map[string]map[string]any{}, grants: map[string]*grant{}}
	must(t, os.WriteFile(p.secretFile, []byte(oidcSecret+"\n"), 0o600))
	p.Rotate()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusOK, map[string]any{
			"issuer": p.URL, "jwks_uri": p.URL + "/keys", "authorization_endpoint": p.URL + "/authorize",
			"token_endpoint": p.URL + "/token", "device_authorization_endpoint": p.URL + "/device",
			"response_types_supported": []string{"code"}, "subject_types_supported": []string{"public"},
			"id_token_signing_alg_values_supported": []string{"RS256"}, "code_challenge_methods_supported": []string{"S256"},
		})
	})
	mux.HandleFunc("GET /keys", p.keys)
	mux.HandleFunc("GET /authorize", signInPage(""))
	mux.HandleFunc("POST /authorize", p.authorize)
	mux.HandleFunc("GET /activate", signInPage(`<label>Code <input name="user_code"></label>`))
	mux.HandleFunc("POST /activate", p.activate)
	mux.HandleFunc("POST /device", asClient(p.device))
	mux.HandleFunc("POST /token", asClient(p.token))
	server := httptest.NewUnstartedServer(mux)
	p.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return p
}

// Settings returns the lines for interlock.yaml. The user alice becomes user:alice.
func (p *Provider) Settings() string {
	return fmt.Sprintf("sign_in:\n  provider: {issuer: %q, client_id: %s, client_secret_file: %q, name_claim: preferred_username}\n", p.URL, OIDCClient, p.secretFile)
}

// AddUser lets someone sign in, with the verified email NAME@example.com. Anyone else is denied.
func (p *Provider) AddUser(name string, groups ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users[name] = map[string]any{"sub": "id-" + name, "preferred_username": name, "email": name + "@example.com", "email_verified": true, "groups": groups}
}

// SetClaims overrides claims in a user's ID tokens.
func (p *Provider) SetClaims(name string, claims map[string]any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.users[name], claims)
}

// Rotate replaces the signing key, and withdraws the old one.
func (p *Provider) Rotate() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(p.t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "RS256", Use: "sig"}
}

// PublicKey returns the key that is published now.
func (p *Provider) PublicKey() jose.JSONWebKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.key.Public()
}

// Sign makes a JWT. Unless claims say otherwise, it is from this issuer and lasts an hour.
func (p *Provider) Sign(claims map[string]any) string {
	all := map[string]any{"iss": p.URL, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(all, claims)
	payload, err := json.Marshal(all)
	must(p.t, err)
	p.mu.Lock()
	defer p.mu.Unlock()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: p.key}, nil)
	must(p.t, err)
	signed, err := signer.Sign(payload)
	must(p.t, err)
	text, err := signed.CompactSerialize()
	must(p.t, err)
	return text
}

// KeyFetches counts the requests for its keys.
func (p *Provider) KeyFetches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fetches
}

// HoldKeys makes requests for its keys wait until release is called.
func (p *Provider) HoldKeys() (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := make(chan struct{})
	p.held, release = held, sync.OnceFunc(func() { close(held) })
	p.t.Cleanup(release)
	return release
}

func (p *Provider) keys(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	p.fetches++
	held := p.held
	p.mu.Unlock()
	if held != nil {
		<-held
	}
	sendJSON(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.PublicKey()}})
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has left
}
