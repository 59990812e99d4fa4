package signin

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

// The gate relays the device flow (RFC 8628), so a command needs to know only the gate, and no client secret.

func (s *service) startDevice(w http.ResponseWriter, r *http.Request) {
	if s.Provider == nil {
		answerError(w, "unsupported_grant_type", "this gate has no identity provider; ask an admin for a token")
		return
	}
	var started oauth2.DeviceAuthResponse
	form := url.Values{"scope": {strings.Join(s.Provider.scopes(), " ")}}
	if err := s.Provider.post(r.Context(), s.Provider.devices, func(e trust.Endpoints) string { return e.Device }, form, &started); err != nil {
		s.failDevice(w, r, err)
		return
	}
	answer(w, http.StatusOK, started)
}

func (s *service) pollDevice(w http.ResponseWriter, r *http.Request) {
	if s.Provider == nil {
		answerError(w, "unsupported_grant_type", "this gate has no identity provider")
		return
	}
	grant := url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"}, "device_code": {r.PostFormValue("device_code")}}
	person, err := s.Provider.redeem(r.Context(), s.Provider.devices, grant, "")
	var issued identity.Issued
	if err == nil {
		issued, err = identity.SignIn(r.Context(), s.Store, person, "device", s.Config.SignIn.Life)
	}
	if err != nil {
		s.failDevice(w, r, err)
		return
	}
	answer(w, http.StatusOK, map[string]any{
		"access_token": issued.Secret, "token_type": "Bearer", "principal": person.Name,
		"expires_in": int(time.Until(issued.Token.GetExpires().AsTime()).Seconds()),
	})
}

func (s *service) failDevice(w http.ResponseWriter, r *http.Request, cause error) {
	if code, _ := errors.AsType[oauthError](cause); code == "authorization_pending" || code == "slow_down" {
		answerError(w, string(code), "not yet; try again shortly")
		return
	}
	switch s.note(r, cause) {
	case problemDenied:
		answerError(w, "access_denied", cause.Error())
	case problemExpired:
		answerError(w, "expired_token", "the code has expired")
	default:
		answerError(w, "temporarily_unavailable", "the provider or the store failed, or the provider has no device flow; the gate's log has the cause")
	}
}

func answerError(w http.ResponseWriter, code, description string) {
	answer(w, http.StatusBadRequest, map[string]string{"error": code, "error_description": description})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has left
}
