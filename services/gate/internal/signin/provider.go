package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/time/rate"

	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
	"github.com/interlock/interlock/services/gate/internal/trust"
)

const (
	mostGroups   = 256
	longestGroup = 256
)

// Provider is the OIDC provider for people. The gate takes an ID token only
// from its token endpoint, never from a caller, so none can be replayed here.
type Provider struct {
	settings config.Provider
	keys     *trust.Keys
	// Anyone can make the gate ask the provider. A flood on one flow leaves the other alone.
	browsers, devices *rate.Limiter
}

// NewProvider returns nil if the settings name none.
func NewProvider(c *config.Config, log *slog.Logger) (*Provider, error) {
	settings := c.SignIn.Provider
	if settings.Issuer == "" {
		return nil, nil
	}
	p := &Provider{settings: settings, browsers: rate.NewLimiter(20, 100), devices: rate.NewLimiter(20, 100)}
	_, err := p.secret()
	if err == nil {
		p.keys, err = trust.NewKeys(config.Issuer{Issuer: settings.Issuer, Audiences: []string{settings.ClientID}, CAFile: settings.CAFile}, log)
	}
	if err != nil {
		return nil, c.Source.At("sign_in", "provider").Errorf("%w", err)
	}
	return p, nil
}

// secret is read each time, so that a new one needs no restart.
func (p *Provider) secret() (string, error) {
	if p.settings.SecretFile == "" {
		return "", nil
	}
	text, err := os.ReadFile(p.settings.SecretFile)
	return strings.Trim(string(text), "\ufeff \t\r\n"), err
}

func (p *Provider) scopes() []string {
	scopes := p.settings.Scopes
	if len(scopes) == 0 {
		scopes = []string{"email", "profile"}
	}
	if !slices.Contains(scopes, "openid") {
		scopes = append([]string{"openid"}, scopes...)
	}
	return scopes
}

// oauthError is an error code of RFC 6749 or 8628.
type oauthError string

func (e oauthError) Error() string { return fmt.Sprintf("the provider answered %.80q", string(e)) }

// post makes one request as the gate's client. x/oauth2 has no call for a single poll of the device flow.
func (p *Provider) post(ctx context.Context, limit *rate.Limiter, endpoint func(trust.Endpoints) string, form url.Values, into any) error {
	if !limit.Allow() {
		return oauthError("slow_down")
	}
	endpoints, err := p.keys.Endpoints(ctx)
	secret, secretErr := p.secret()
	if err := cmp.Or(err, secretErr, config.CheckSecureURL(endpoint(endpoints))); err != nil {
		return err
	}
	basic := len(endpoints.AuthMethods) == 0 || slices.Contains(endpoints.AuthMethods, "client_secret_basic")
	if form.Set("client_id", p.settings.ClientID); secret != "" && !basic {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint(endpoints), strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if request.Header.Set("Accept", "application/json"); secret != "" && basic {
		request.SetBasicAuth(url.QueryEscape(p.settings.ClientID), url.QueryEscape(secret))
	}
	response, err := p.keys.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	answer := json.NewDecoder(io.LimitReader(response.Body, trust.MostAnswerBytes))
	if response.StatusCode == http.StatusOK {
		return answer.Decode(into)
	}
	var refusal struct{ Error string }
	_ = answer.Decode(&refusal) // the status is then all that there is
	return oauthError(cmp.Or(refusal.Error, response.Status))
}

// errRefused marks a sign-in that the provider allowed and the gate doesn't.
var errRefused = errors.New("the ID token is refused")

// redeem trades a grant for the person to whom it was given. Only the device flow has no nonce.
func (p *Provider) redeem(ctx context.Context, limit *rate.Limiter, grant url.Values, nonce string) (identity.Person, error) {
	var answer struct {
		IDToken string `json:"id_token"`
	}
	if err := p.post(ctx, limit, func(e trust.Endpoints) string { return e.Token }, grant, &answer); err != nil {
		return identity.Person{}, err
	}
	person, err := p.person(ctx, answer.IDToken, nonce)
	if err != nil && !errors.Is(err, trust.ErrUnreachable) {
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return person, err
}

func (p *Provider) person(ctx context.Context, raw, nonce string) (person identity.Person, _ error) {
	token, err := p.keys.Verify(ctx, raw)
	if err != nil {
		return person, err
	}
	var claims trust.Claims
	if err := token.Claims(&claims); err != nil {
		return person, err
	}
	if token.Nonce != nonce {
		return person, errors.New("it is from another sign-in")
	}
	if party, named := claims["azp"]; named && party != p.settings.ClientID {
		return person, errors.New("it was issued to another client")
	}
	name, err := claims.Name(p.settings.NameClaim)
	person = identity.Person{Name: "user:" + name, Subject: token.Subject}
	if err := cmp.Or(err, identity.CheckName(person.Name, "user")); err != nil {
		return person, err
	}
	person.Groups, err = groupsIn(claims[p.settings.GroupsClaim])
	return person, err
}

// groupsIn drops none, since a rule or a budget may restrict a group.
func groupsIn(claim any) (groups []string, _ error) {
	list, isList := claim.([]any)
	if !isList && claim != nil {
		list = []any{claim}
	}
	for _, item := range list {
		group, ok := item.(string)
		if !ok || len(group) > longestGroup || len(list) > mostGroups {
			return nil, fmt.Errorf("its groups must be up to %d strings of up to %d bytes", mostGroups, longestGroup)
		}
		groups = append(groups, group)
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}
