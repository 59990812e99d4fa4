// Package signin turns a person's proof (a one-time link, or the word of an OIDC provider) into
// an ordinary gate token. A replica keeps nothing between the steps, so each may reach another.
package signin

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/store"
)

// The problems that the console's page /signed-out explains.
const (
	problemExpired  = "expired"
	problemDenied   = "denied"
	problemProvider = "provider"
)

const mostFormBytes = 16 << 10

type service struct {
	config *config.Config
	store  *store.Store
	log    *slog.Logger
}

// Routes returns the handlers by pattern.
func Routes(c *config.Config, st *store.Store, log *slog.Logger) map[string]http.Handler {
	s := &service{config: c, store: st, log: log}
	routes := map[string]http.Handler{}
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /auth/start":   func(w http.ResponseWriter, r *http.Request) { redirect(w, r, "/signed-out") },
		"GET /auth/link":    s.showLink,
		"POST /auth/link":   s.useLink,
		"POST /auth/logout": s.logout,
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
			redirect(w, r, "/signed-out?problem="+problemDenied)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func redirect(w http.ResponseWriter, _ *http.Request, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, problem string, cause error) {
	s.log.InfoContext(r.Context(), "a sign-in failed", "cause", cause)
	redirect(w, r, "/signed-out?problem="+problem)
}

func (s *service) welcome(w http.ResponseWriter, r *http.Request, issued identity.Issued, next string) {
	s.setCookie(w, tokenCookie, issued.Secret, time.Until(issued.Token.GetExpires().AsTime()))
	redirect(w, r, next)
}

func (s *service) logout(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, tokenCookie, "", -time.Second)
	err := s.store.Refresh(r.Context()) // another replica may just have issued it
	if who, signedIn := identity.Authenticate(s.store.Control(), Token(r)); signedIn {
		err = identity.SignOut(r.Context(), s.store, who)
	}
	if err != nil {
		s.fail(w, r, problemProvider, err)
		return
	}
	redirect(w, r, "/signed-out")
}
