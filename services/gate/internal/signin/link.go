package signin

import (
	"net/http"
	"net/url"

	"github.com/interlock/interlock/services/gate/internal/identity"
)

// showLink changes nothing, since chat programs and mail scanners fetch links.
func (s *service) showLink(w http.ResponseWriter, r *http.Request) {
	redirect(w, "/welcome?code="+url.QueryEscape(r.URL.Query().Get("code")))
}

func (s *service) useLink(w http.ResponseWriter, r *http.Request) {
	ctx, code := r.Context(), r.PostFormValue("code")
	// A stranger's guess must not get as far as the store's lock.
	if !identity.LinkWaits(s.Store.Control(), code) {
		if err := s.Store.Refresh(ctx); err != nil {
			s.fail(w, r, err)
			return
		}
		if !identity.LinkWaits(s.Store.Control(), code) {
			s.fail(w, r, identity.ErrLinkGone)
			return
		}
	}
	issued, err := identity.UseLink(ctx, s.Store, code, s.Config.SignIn.Life)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.welcome(w, issued, "/")
}
