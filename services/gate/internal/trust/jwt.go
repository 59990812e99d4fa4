package trust

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

// algorithms has none that a holder of the public key could sign with.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA}

var (
	errForm      = errors.New("it is not a JWT signed with RSA, ECDSA or EdDSA")
	errSignature = errors.New("its signature is not by a key of its issuer")
	// errNewKey may go away with the next fetch.
	errNewKey = errors.New("its issuer doesn't publish the key that signed it")
)

// Verify checks a JWT's signature, issuer, audience and times. It may wait for new keys.
func (k *Keys) Verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	token, err := k.verify(ctx, k.current(), raw)
	if !errors.Is(err, errNewKey) {
		return token, err
	}
	p, err := k.await(ctx)
	if err != nil {
		return nil, err
	}
	return k.verify(ctx, p, raw)
}

func (k *Keys) verify(ctx context.Context, p *published, raw string) (*oidc.IDToken, error) {
	if p == nil {
		return nil, errNewKey
	}
	settings := &oidc.Config{SkipClientIDCheck: true} // any of several will do; see below
	for _, algorithm := range algorithms {
		settings.SupportedSigningAlgs = append(settings.SupportedSigningAlgs, string(algorithm))
	}
	check := &signatureCheck{published: p}
	token, err := oidc.NewVerifier(k.issuer.Issuer, check, settings).Verify(ctx, raw)
	switch {
	case check.err != nil:
		return nil, check.err
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(token.Audience, func(audience string) bool { return slices.Contains(k.issuer.Audiences, audience) }):
		return nil, errors.New("it is meant for another audience")
	}
	return token, nil
}

// signatureCheck is go-oidc's key set for one token. It keeps its error, which go-oidc flattens.
type signatureCheck struct {
	published *published
	err       error
}

func (c *signatureCheck) VerifySignature(_ context.Context, raw string) (payload []byte, _ error) {
	payload, c.err = c.published.open(raw)
	return payload, c.err
}

func (p *published) open(raw string) ([]byte, error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	if err != nil {
		return nil, errForm
	}
	header, problem := signed.Signatures[0].Header, errNewKey
	for _, key := range p.keys {
		if header.KeyID != "" && header.KeyID != key.KeyID {
			continue
		}
		if payload, err := signed.Verify(key); err == nil && (key.Algorithm == "" || key.Algorithm == header.Algorithm) {
			return payload, nil
		}
		if header.KeyID != "" {
			problem = errSignature
		}
	}
	return nil, problem
}

// Claims are those of a verified token.
type Claims map[string]any

// Name returns a claim that says who someone is. Anyone can type an email address, so that must be verified.
func (c Claims) Name(claim string) (string, error) {
	name, _ := c[claim].(string)
	if name == "" {
		return "", fmt.Errorf("it has no claim %s", claim)
	}
	if verified := c["email_verified"]; claim == "email" && verified != true && verified != "true" {
		return "", errors.New("its email address is not verified")
	}
	return name, nil
}
