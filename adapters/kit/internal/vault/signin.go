package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/internal/adapterconfig"
)

const (
	tokenFileRecheck = 10 * time.Second
	// endless stands for the life of a token that has no TTL.
	endless = 365 * 24 * time.Hour
)

// SignIn is the source of Vault tokens. It reads its secret anew each time.
func (c *Client) SignIn(config *adapterconfig.Vault, read func(adapterconfig.Secret) (string, error)) lease.Source {
	stored, exchange := adapterconfig.Secret{File: config.TokenFile}, c.adopt
	if role := config.AppRole; role != nil {
		stored = adapterconfig.Secret{Env: role.SecretID.Env, File: role.SecretID.File}
		exchange = func(ctx context.Context, secretID string) (lease.Grant, error) {
			return c.login(ctx, role.Mount, map[string]any{"role_id": role.RoleID, "secret_id": secretID})
		}
	}
	if account := config.Kubernetes; account != nil {
		stored = adapterconfig.Secret{File: account.TokenFile}
		exchange = func(ctx context.Context, jwt string) (lease.Grant, error) {
			return c.login(ctx, account.Mount, map[string]any{"role": account.Role, "jwt": jwt})
		}
	}
	_, _ = read(stored) // so that the redactor knows it before the first login
	return func(ctx context.Context) (lease.Grant, error) {
		secret, err := read(stored)
		if err != nil {
			return lease.Grant{}, fmt.Errorf("%s %w", stored.Reference(), err)
		}
		return exchange(ctx, secret)
	}
}

func (c *Client) login(ctx context.Context, mount string, proof map[string]any) (lease.Grant, error) {
	answer, err := c.write(ctx, "", "auth/"+mount+"/login", proof)
	if err != nil {
		return lease.Grant{}, err
	}
	if answer.Auth == nil || answer.Auth.ClientToken == "" {
		return lease.Grant{}, errors.New("the answer from Vault holds no token")
	}
	token := answer.Auth.ClientToken
	grant := lease.Grant{Value: token, Life: cmp.Or(seconds(answer.Auth.LeaseDuration), endless)}
	grant.Revoke = func(ctx context.Context) error {
		_, err := c.write(ctx, token, "auth/token/revoke-self", nil)
		return err
	}
	if answer.Auth.Renewable {
		grant.Renew = func(ctx context.Context) (time.Duration, error) { return c.renewToken(ctx, token) }
	}
	return grant, nil
}

// adopt uses a token that someone else made, and so never revokes it.
func (c *Client) adopt(ctx context.Context, token string) (lease.Grant, error) {
	found, err := c.read(ctx, token, "auth/token/lookup-self")
	if err != nil {
		return lease.Grant{}, err
	}
	grant := lease.Grant{Value: token, Life: endless, Recheck: tokenFileRecheck}
	if found.Data["expire_time"] != nil {
		grant.Life = duration(found.Data["ttl"])
	}
	if renewable, _ := found.TokenIsRenewable(); renewable && grant.Life < duration(found.Data["creation_ttl"])*2/3 {
		if life, err := c.renewToken(ctx, token); err == nil {
			grant.Life = life
		}
	}
	return grant, nil
}

func (c *Client) renewToken(ctx context.Context, token string) (time.Duration, error) {
	answer, err := c.write(ctx, token, "auth/token/renew-self", nil)
	if err != nil {
		return 0, err
	}
	return answer.TokenTTL()
}

func seconds(count int) time.Duration { return time.Duration(count) * time.Second }

// duration reads seconds, or text such as "30s". Anything else is zero.
func duration(value any) time.Duration {
	parsed, err := time.ParseDuration(fmt.Sprint(value))
	if err != nil {
		parsed, _ = time.ParseDuration(fmt.Sprint(value) + "s")
	}
	return parsed
}
