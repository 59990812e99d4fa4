// Package trust checks what outside parties vouch for: JWTs from an issuer, and client
// certificates from a CA. Here they yield only agents, by the operator's rules.
package trust

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/interlock/interlock/services/gate/internal/audit"
	"github.com/interlock/interlock/services/gate/internal/config"
	"github.com/interlock/interlock/services/gate/internal/identity"
)

const (
	mostJWTBytes = 16 << 10
	mostCached   = 10_000
)

// Agents is safe for concurrent use.
type Agents struct {
	// ClientCAs is what a TLS handshake may verify a client against. It is nil if there are none.
	ClientCAs *x509.CertPool
	cas       []authority
	issuers   map[string]*Keys // by iss

	mu     sync.RWMutex
	cached map[[sha256.Size]byte]verified
}

// verified holds until the token expires or the keys are fetched again.
type verified struct {
	agent   identity.Agent
	expires time.Time
	keys    *Keys
	by      *published
}

// NewAgents reads the files that the settings name.
func NewAgents(c *config.Config, log *slog.Logger) (_ *Agents, err error) {
	a := &Agents{issuers: map[string]*Keys{}, cached: map[[sha256.Size]byte]verified{}}
	for i, issuer := range c.SignIn.Issuers {
		if a.issuers[issuer.Issuer], err = NewKeys(issuer, log); err != nil {
			return nil, c.Source.At("sign_in", "issuers", i).Errorf("%w", err)
		}
	}
	for i, ca := range c.SignIn.ClientCAs {
		if err := a.addCA(ca); err != nil {
			return nil, c.Source.At("sign_in", "client_cas", i).Errorf("%w", err)
		}
	}
	return a, nil
}

// KeysNeeded is the refusal of a JWT that a fetch, which has been started, may overturn.
type KeysNeeded struct{ keys *Keys }

func (KeysNeeded) Error() string { return errNewKey.Error() }

// Wait returns once the fetch has ended.
func (n KeysNeeded) Wait(ctx context.Context) error {
	_, err := n.keys.await(ctx)
	return err
}

// ByJWT never waits.
func (a *Agents) ByJWT(ctx context.Context, raw string) (identity.Agent, error) {
	if len(raw) > mostJWTBytes {
		return identity.Agent{}, errors.New("it is too long")
	}
	hash := sha256.Sum256([]byte(raw))
	a.mu.RLock()
	v, found := a.cached[hash]
	a.mu.RUnlock()
	if found && time.Now().Before(v.expires) && v.keys.current() == v.by {
		return v.agent, nil
	}
	v, err := a.verify(ctx, raw)
	if err != nil {
		return identity.Agent{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.cached) >= mostCached {
		clear(a.cached)
	}
	a.cached[hash] = v
	return v.agent, nil
}

func (a *Agents) verify(ctx context.Context, raw string) (v verified, _ error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	var claims Claims // not to be trusted until verify has passed
	if err != nil || json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &claims) != nil {
		return v, errForm
	}
	issuer, _ := claims["iss"].(string)
	if v.keys = a.issuers[issuer]; v.keys == nil {
		return v, errors.New("its issuer is not trusted here")
	}
	v.by = v.keys.current()
	token, err := v.keys.verify(ctx, v.by, raw)
	if errors.Is(err, errNewKey) {
		v.keys.refresh()
		return v, KeysNeeded{v.keys}
	} else if err != nil {
		return v, err
	}
	subject, err := claims.Name(cmp.Or(v.keys.issuer.SubjectClaim, "sub"))
	if err != nil {
		return v, err
	}
	v.expires = token.Expiry
	v.agent, err = name("issuer:"+v.keys.issuer.Name, v.keys.issuer.Agents, subject)
	return v, err
}

// name applies the first rule that matches. Nothing but the subject comes from outside.
func name(source string, rules []config.AgentRule, subject string) (identity.Agent, error) {
	for _, rule := range rules {
		start, open := strings.CutSuffix(rule.Subject, "*")
		rest, matches := strings.CutPrefix(subject, start)
		if !matches || open != (rest != "") {
			continue
		}
		agent := identity.Agent{Source: source, Subject: subject, Name: rule.Principal, Groups: slices.Clip(rule.Groups)}
		if stem, open := strings.CutSuffix(rule.Principal, "*"); open {
			agent.Name = stem + rest
		}
		if err := identity.CheckName(agent.Name, "agent"); err != nil {
			return identity.Agent{}, err
		}
		return agent, nil
	}
	return identity.Agent{}, fmt.Errorf("no rule names the subject %s", audit.Name(subject))
}
