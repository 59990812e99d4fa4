package signin

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

const (
	// An attempt lives in a cookie named after its state, so two tabs don't undo each other.
	attemptCookie = "interlock-attempt-"
	attemptLife   = 10 * time.Minute
	callbackPath  = "/auth/callback"
)

// A browser reads //host and /\host as another site, and first drops tabs and newlines.
var localPath = regexp.MustCompile(`^/[!-.0-\[\]-~][!-\[\]-~]*$`)

func local(next string) string {
	if len(next) > 1024 || !localPath.MatchString(next) || strings.HasPrefix(next, "/auth/") {
		return "/"
	}
	return next
}

func (s *service) start(w http.ResponseWriter, r *http.Request) {
	if s.Provider == nil {
		redirect(w, "/signed-out")
		return
	}
	endpoints, err := s.Provider.keys.Endpoints(r.Context())
	if err := cmp.Or(err, config.CheckSecureURL(endpoints.Authorization)); err != nil {
		s.fail(w, r, err)
		return
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"nonce": {nonce}, "verifier": {verifier}, "next": {r.URL.Query().Get("next")}}
	attempt.Set("next", local(attempt.Get("next")))
	s.setCookie(w, attemptCookie+state, attempt.Encode(), attemptLife)
	client := oauth2.Config{
		ClientID: s.Provider.settings.ClientID, Scopes: s.Provider.scopes(),
		Endpoint: oauth2.Endpoint{AuthURL: endpoints.Authorization}, RedirectURL: s.Config.PublicURL + callbackPath,
	}
	redirect(w, client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))
}

var errNoAttempt = errors.New("this browser began no such sign-in, or did so too long ago")

func (s *service) callback(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	cookie := attemptCookie + query.Get("state")
	attempt, _ := url.ParseQuery(cookieValue(r, s.cookieName(cookie)))
	if s.Provider == nil || attempt.Get("nonce") == "" {
		s.fail(w, r, errNoAttempt)
		return
	}
	s.setCookie(w, cookie, "", -time.Second)
	if code := query.Get("error"); code != "" {
		s.fail(w, r, oauthError(code))
		return
	}
	person, err := s.Provider.redeem(r.Context(), s.Provider.browsers, url.Values{
		"grant_type": {"authorization_code"}, "code": {query.Get("code")},
		"redirect_uri": {s.Config.PublicURL + callbackPath}, "code_verifier": {attempt.Get("verifier")},
	}, attempt.Get("nonce"))
	var issued identity.Issued
	if err == nil {
		issued, err = identity.SignIn(r.Context(), s.Store, person, "browser", s.Config.SignIn.Life)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.welcome(w, issued, local(attempt.Get("next")))
}
