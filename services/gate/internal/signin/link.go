package signin

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/interlock/interlock/services/gate/internal/identity"
)

// showLink changes nothing, since chat programs and mail scanners fetch links.
func (s *service) showLink(w http.ResponseWriter, r *http.Request) {
	redirect(w, r, "/welcome?code="+url.QueryEscape(r.URL.Query().Get("code")))
}

func (s *service) useLink(w http.ResponseWriter, r *http.Request) {
	ctx, code := r.Context(), r.PostFormValue("code")
	// A stranger's guess must not get as far as the store's lock.
	if !identity.LinkWaits(s.store.Control(), code) && s.store.Refresh(ctx) == nil && !identity.LinkWaits(s.store.Control(), code) {
		s.fail(w, r, problemExpired, identity.ErrLinkGone)
		return
	}
	switch issued, err := identity.UseLink(ctx, s.store, code, 12*time.Hour); {
	case errors.Is(err, identity.ErrLinkGone):
		s.fail(w, r, problemExpired, err)
	case err != nil:
		s.fail(w, r, problemProvider, err)
	default:
		s.welcome(w, r, issued, "/")
	}
}
