package keyring

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/internal/adapterconfig"
)

// entraTokens is the source of an application's access tokens.
func entraTokens(app *adapterconfig.Entra, clientSecret *Slot, client *http.Client) lease.Source {
	return func(ctx context.Context) (lease.Grant, error) {
		secret, err := clientSecret.Acquire(ctx)
		if err != nil {
			return lease.Grant{}, fmt.Errorf("can't be had: its client secret %s %w", clientSecret.Reference, err)
		}
		defer secret.Release()
		grant := clientcredentials.Config{
			ClientID: app.ClientID, ClientSecret: secret.Value(), TokenURL: app.TokenURL(), Scopes: []string{app.Scope}, AuthStyle: oauth2.AuthStyleInParams,
		}
		token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err != nil {
			return lease.Grant{}, fmt.Errorf("can't be had: %w", explainEntra(err))
		}
		if token.Expiry.IsZero() {
			return lease.Grant{}, errors.New("came with no expiry")
		}
		return lease.Grant{Value: token.AccessToken, Life: time.Until(token.Expiry)}, lease.CheckValue(token.AccessToken)
	}
}

var entraCode = regexp.MustCompile(`AADSTS\d+`)

// explainEntra keeps an answer's codes and drops its text, which may quote the request.
func explainEntra(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		codes := strings.TrimSpace(fmt.Sprint(refused.Response.StatusCode, " ", refused.ErrorCode, " ", entraCode.FindString(refused.ErrorDescription)))
		return fmt.Errorf("the token endpoint answered %s", codes)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from the token endpoint: %w", failure.Err)
	}
	return errors.New("no usable answer from the token endpoint")
}
