package vault

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/mtls"
)

// Certificate is the source of the adapter's own certificate. A value is PEM:
// the certificate, its chain and its key.
func (s *Session) Certificate(config *adapterconfig.Certificate) lease.Source {
	request := map[string]any{"uri_sans": mtls.Adapter(config.Name), "format": "pem"}
	if config.TTL > 0 {
		request["ttl"] = config.TTL.String()
	}
	return func(ctx context.Context) (lease.Grant, error) {
		issued, token, err := s.ask(ctx, func(token string) (*api.Secret, error) { return s.Client.write(ctx, token, config.Path, request) })
		if err != nil {
			return lease.Grant{}, err
		}
		token.Release()
		chain, _ := issued.Data["ca_chain"].([]any)
		bundle := fmt.Appendln(nil, issued.Data["certificate"])
		for _, block := range append(chain, issued.Data["private_key"]) {
			bundle = fmt.Appendln(bundle, block)
		}
		pair, err := tls.X509KeyPair(bundle, bundle)
		if err != nil {
			return lease.Grant{}, errors.New("is not a certificate with its key; the path must be MOUNT/issue/ROLE")
		}
		return lease.Grant{Value: string(bundle), Life: time.Until(pair.Leaf.NotAfter)}, nil
	}
}
