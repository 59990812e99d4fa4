package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
)

// A secret with no lease of its own is read again often, and trusted for a while without Vault.
const (
	storedRecheck = time.Minute
	storedLife    = time.Hour
)

// Session is a client that is signed in.
type Session struct {
	Client *Client
	Tokens *lease.Keeper
}

// ask makes a request with the current token, which the caller must release unless there is an error.
func (s *Session) ask(ctx context.Context, request func(token string) (*api.Secret, error)) (*api.Secret, *lease.Lease, error) {
	token, err := s.Tokens.Acquire(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("can't be had without a Vault token: %w", err)
	}
	secret, err := request(token.Value())
	if err == nil {
		return secret, token, nil
	}
	defer token.Release()
	// A dead token and a forbidden path get the same answer.
	if refusedWith(err, http.StatusForbidden) {
		if _, err := s.Client.read(ctx, token.Value(), "auth/token/lookup-self"); refusedWith(err, http.StatusForbidden) {
			s.Tokens.Discard(token)
		}
	}
	return nil, nil, unavailable(err)
}

// Secret is the source of the stored or dynamic secret at a path. With a request, it is one that Vault issues on a write.
func (s *Session) Secret(path, field string, request map[string]any) lease.Source {
	return func(ctx context.Context) (lease.Grant, error) {
		secret, token, err := s.ask(ctx, func(token string) (*api.Secret, error) {
			if request != nil {
				return s.Client.write(ctx, token, path, request)
			}
			return s.Client.read(ctx, token, path)
		})
		if err != nil {
			return lease.Grant{}, err
		}
		data := fields(secret)
		value, err := pick(data, field)
		if secret.LeaseID == "" {
			token.Release()
			return lease.Grant{Value: value, Life: storedLife, Recheck: recheck(data)}, err
		}
		grant := s.leased(secret, token)
		if grant.Value = value; err != nil {
			defer token.Release()
			return lease.Grant{}, errors.Join(err, grant.Revoke(ctx))
		}
		return grant, nil
	}
}

func (s *Session) leased(secret *api.Secret, token *lease.Lease) lease.Grant {
	grant := lease.Grant{Life: seconds(secret.LeaseDuration), Parent: token}
	grant.Revoke = func(ctx context.Context) error {
		// With the id in the path, a policy can confine revoking to the adapter's own roles.
		_, err := s.Client.write(ctx, token.Value(), "sys/leases/revoke/"+secret.LeaseID, map[string]any{"sync": true})
		return err
	}
	if secret.Renewable {
		grant.Renew = func(ctx context.Context) (time.Duration, error) {
			renewed, err := s.Client.write(ctx, token.Value(), "sys/leases/renew", map[string]any{"lease_id": secret.LeaseID, "increment": secret.LeaseDuration})
			return seconds(renewed.LeaseDuration), err
		}
	}
	return grant
}

// fields unwraps a KV v2 secret. A deleted one has none.
func fields(secret *api.Secret) map[string]any {
	if _, versioned := secret.Data["metadata"].(map[string]any); versioned {
		data, _ := secret.Data["data"].(map[string]any)
		return data
	}
	return secret.Data
}

// recheck heeds a ttl field, by which a static database role tells of its next rotation.
func recheck(data map[string]any) time.Duration {
	if data["ttl"] == nil {
		return storedRecheck
	}
	return min(max(duration(data["ttl"]), time.Second), storedRecheck)
}

// pick finds the credential among a secret's fields.
func pick(data map[string]any, field string) (string, error) {
	text := func(name string) string {
		value, _ := data[name].(string)
		return value
	}
	switch {
	case len(data) == 0:
		return "", fmt.Errorf("%w: it has been deleted", lease.ErrWithdrawn)
	case field != "" && text(field) == "":
		return "", fmt.Errorf("%w: it has no text in the field %s", lease.ErrWithdrawn, field)
	case field != "":
		return oneLine(strings.TrimSpace(text(field)))
	case strings.Contains(text("username"), ":"):
		return "", errors.New("has a colon in its username")
	case text("username") != "" && text("password") != "":
		return oneLine(text("username") + ":" + text("password"))
	}
	for _, name := range []string{"token", "access_token", "service_account_token"} {
		if text(name) != "" {
			return oneLine(strings.TrimSpace(text(name)))
		}
	}
	return "", errors.New("has neither username and password nor token; name its field")
}

func oneLine(value string) (string, error) { return value, lease.CheckValue(value) }
