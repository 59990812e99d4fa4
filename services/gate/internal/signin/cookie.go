package signin

import (
	"net/http"
	"strings"
	"time"
)

const (
	tokenCookie = "interlock"
	// A browser lets no other host, and no page without TLS, set a cookie whose name starts so.
	hostOnly = "__Host-"
)

// Token returns the gate token in a browser's cookie, or "". The caller must still present it at the door.
func Token(r *http.Request) string {
	if token := cookieValue(r, hostOnly+tokenCookie); token != "" || r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return token
	}
	return cookieValue(r, tokenCookie)
}

func cookieValue(r *http.Request, name string) string {
	if cookies := r.CookiesNamed(name); len(cookies) == 1 { // a second one was planted
		return cookies[0].Value
	}
	return ""
}

func (s *service) secure() bool { return strings.HasPrefix(s.Config.PublicURL, "https:") }

func (s *service) cookieName(name string) string {
	if s.secure() {
		return hostOnly + name
	}
	return name
}

// setCookie removes the cookie if life is negative.
func (s *service) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure wherever the gate has TLS
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: s.secure(), SameSite: http.SameSiteLaxMode,
	})
}
