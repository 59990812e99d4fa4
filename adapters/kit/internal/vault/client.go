// Package vault turns what HashiCorp Vault issues into leases.
package vault

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/internal/adapterconfig"
)

// Client reaches one Vault. It holds no token: each request names its own.
type Client struct{ api *api.Client }

// NewClient takes nothing from VAULT_* variables.
func NewClient(config *adapterconfig.Vault, transport *http.Client) (*Client, error) {
	client, err := api.NewClient(&api.Config{Address: config.Address, HttpClient: transport})
	if err != nil {
		// The library's error may quote the variable.
		return nil, errors.New("a VAULT_* variable is malformed; the adapter uses none, so unset it")
	}
	client.ClearToken()
	client.SetWrappingLookupFunc(func(_, _ string) string { return "" })
	client.SetHeaders(http.Header{api.RequestHeaderName: {"true"}})
	if config.Namespace != "" {
		client.SetNamespace(config.Namespace)
	}
	return &Client{client}, nil
}

func (c *Client) as(token string) *api.Logical {
	return c.api.WithRequestCallbacks(func(r *api.Request) { r.ClientToken = token }).Logical()
}

func (c *Client) read(ctx context.Context, token, path string) (*api.Secret, error) {
	secret, err := c.as(token).ReadWithContext(ctx, path)
	if err == nil && (secret == nil || secret.Data == nil) {
		return nil, &refusal{http.StatusNotFound, "nothing is at that path (one in KV v2 has data/ after the mount)"}
	}
	return secret, explain(err)
}

// write returns an empty secret where Vault answers with none.
func (c *Client) write(ctx context.Context, token, path string, data map[string]any) (*api.Secret, error) {
	secret, err := c.as(token).WriteWithContext(ctx, path, data)
	if secret == nil {
		secret = &api.Secret{}
	}
	return secret, explain(err)
}

// refusal is an answer from Vault other than success.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return fmt.Sprintf("Vault answered %d: %s", r.status, r.reason) }

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// explain keeps only what is safe to show. A secrets engine's own error, or a
// body that can't be parsed, may quote a secret that the redactor never saw.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[*api.ResponseError](err); ok {
		if answer.RawError || answer.StatusCode == http.StatusInternalServerError {
			return &refusal{answer.StatusCode, "its log has the cause"}
		}
		return &refusal{answer.StatusCode, strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " ")}
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("no answer from Vault: %w", failure.Err)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no answer from Vault: %w", failure.Err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer from Vault in time")
	}
	return errors.New("no usable answer from Vault")
}

// unavailable words an error to follow a credential's name.
func unavailable(err error) error {
	if refusedWith(err, http.StatusForbidden) || refusedWith(err, http.StatusNotFound) {
		return fmt.Errorf("%w: %w", lease.ErrWithdrawn, err)
	}
	return fmt.Errorf("can't be had: %w", err)
}
