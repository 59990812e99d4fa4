// Package signin turns a person's proof (a one-time link, or the word of an OIDC provider) into
// an ordinary gate token. A replica keeps nothing between the steps, so each may reach another.
package signin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/store"
	"github.com/interlock/interlock/services/gate/internal/transport"
)

// The problems that the console's page /signed-out explains.
const (
	problemExpired  = "expired"
	problemDenied   = "denied"
	problemProvider = "provider"
)

const mostFormBytes = 16 << 10

// Parts is what the routes need.
type Parts struct {
	Config *config.Config
	Store  *store.Store
	Log    *slog.Logger
	// Provider is nil if there is none.
	Provider *Provider
	// Failed counts a failed sign-in for the audit log.
	Failed func(context.Context)
}

type service struct{ Parts }

// Routes returns the handlers by pattern.
func Routes(parts Parts) map[string]http.Handler {
	s, routes := &service{parts}, map[string]http.Handler{}
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /auth/start":         s.start,
		"GET " + callbackPath:     s.callback,
		"GET /auth/link":          s.showLink,
		"POST /auth/link":         s.useLink,
		"POST /auth/logout":       s.logout,
		"POST /auth/device":       s.startDevice,
		"POST /auth/device/token": s.pollDevice,
	} {
		routes[pattern] = guard(handle)
	}
	return routes
}

func guard(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, mostFormBytes)
		if sameOrigin.Check(r) != nil {
			redirect(w, "/signed-out?problem="+problemDenied)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// redirect leaves the path as it is. http.Redirect would clean it, after it was checked.
func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

// note records a failure, and says which problem it is.
func (s *service) note(r *http.Request, cause error) (problem string) {
	s.Failed(transport.Incoming(r.Context(), r.Header, r.RemoteAddr))
	switch code, _ := errors.AsType[oauthError](cause); {
	case errors.Is(cause, identity.ErrLinkGone), errors.Is(cause, errNoAttempt), code == "invalid_grant", code == "expired_token":
		return problemExpired
	case errors.Is(cause, errRefused), errors.Is(cause, identity.ErrBarred), code == "access_denied":
		problem = problemDenied
	default:
		problem = problemProvider
	}
	s.Log.WarnContext(r.Context(), "a sign-in failed", "cause", cause)
	return problem
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, cause error) {
	redirect(w, "/signed-out?problem="+s.note(r, cause))
}

func (s *service) welcome(w http.ResponseWriter, issued identity.Issued, next string) {
	s.setCookie(w, tokenCookie, issued.Secret, max(time.Second, time.Until(issued.Token.GetExpires().AsTime())))
	redirect(w, next)
}

func (s *service) logout(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, tokenCookie, "", -time.Second)
	err := s.Store.Refresh(r.Context()) // another replica may just have issued it
	if who, signedIn := identity.Authenticate(s.Store.Control(), Token(r)); signedIn {
		err = identity.SignOut(r.Context(), s.Store, who)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	redirect(w, "/signed-out")
}
