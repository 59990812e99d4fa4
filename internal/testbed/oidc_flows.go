package testbed

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
)

// grant is an authorization code or a device code. It has no user until someone signs in.
type grant struct {
	user, userCode string
	request        url.Values
}

func signInPage(moreFields string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, `<!doctype html><html lang="en"><title>Test provider</title>
<form method="post"><label>User <input name="user" autofocus></label>%s <button type="submit">Sign in</button></form></html>`, moreFields)
	}
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	request, user := r.URL.Query(), r.PostFormValue("user")
	if request.Get("client_id") != OIDCClient || request.Get("response_type") != "code" || request.Get("code_challenge_method") != "S256" {
		http.Error(w, "unknown client, or no PKCE", http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := url.Values{"state": {request.Get("state")}}
	if p.users[user] == nil {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", rand.Text())
		p.grants["authorization_code"+answer.Get("code")] = &grant{user: user, request: request}
	}
	http.Redirect(w, r, request.Get("redirect_uri")+"?"+answer.Encode(), http.StatusSeeOther) //nolint:gosec // a test's gate has a new port each time
}

const deviceGrant = "urn:ietf:params:oauth:grant-type:device_code"

func (p *Provider) device(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	code, userCode := rand.Text(), rand.Text()[:8]
	p.grants[deviceGrant+code] = &grant{userCode: userCode}
	sendJSON(w, http.StatusOK, map[string]any{"device_code": code, "user_code": userCode, "verification_uri": p.URL + "/activate", "expires_in": 60, "interval": 1})
}

func (p *Provider) activate(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range p.grants {
		if g.user == "" && g.userCode == r.PostFormValue("user_code") {
			g.user = r.PostFormValue("user")
			fmt.Fprintln(w, "You can close this page.")
			return
		}
	}
	http.NotFound(w, r)
}

func asClient(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != OIDCClient || secret != url.QueryEscape(oidcSecret) {
			sendJSON(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client"})
			return
		}
		next(w, r)
	}
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	claims, problem := p.redeem(r)
	if problem != "" {
		sendJSON(w, http.StatusBadRequest, map[string]string{"error": problem})
		return
	}
	sendJSON(w, http.StatusOK, map[string]any{"access_token": rand.Text(), "token_type": "Bearer", "expires_in": 3600, "id_token": p.Sign(claims)})
}

func (p *Provider) redeem(r *http.Request) (claims map[string]any, problem string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := r.PostFormValue("grant_type") + r.PostFormValue("code") + r.PostFormValue("device_code")
	g := p.grants[key]
	if g != nil && g.user == "" {
		return nil, "authorization_pending"
	}
	delete(p.grants, key)
	claims = map[string]any{"aud": OIDCClient}
	switch {
	case g == nil:
		return nil, "invalid_grant"
	case p.users[g.user] == nil:
		return nil, "access_denied"
	case g.request != nil:
		if g.request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) || g.request.Get("redirect_uri") != r.PostFormValue("redirect_uri") {
			return nil, "invalid_grant"
		}
		claims["nonce"] = g.request.Get("nonce")
	}
	maps.Copy(claims, p.users[g.user])
	return claims, ""
}
