package trust

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/services/gate/internal/config"
)

const (
	// Keys are fetched again in the background at refreshAge, and not used past staleAge.
	refreshAge = 5 * time.Minute
	staleAge   = time.Hour
	// fetchGap is the least time between two fetches, which anyone can ask for with a made-up key id.
	fetchGap  = time.Second
	fetchTime = 5 * time.Second
	// MostAnswerBytes bounds what is read from an issuer.
	MostAnswerBytes = 1 << 20
)

// ErrUnreachable means that nothing can be said about a token.
var ErrUnreachable = errors.New("the issuer's keys can't be fetched; the gate's log has the cause")

// Endpoints is what the gate uses of a discovery document.
type Endpoints struct {
	Issuer        string   `json:"issuer"`
	JWKS          string   `json:"jwks_uri"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Device        string   `json:"device_authorization_endpoint"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
}

// published is one fetch's result. It never changes.
type published struct {
	Endpoints
	keys    []jose.JSONWebKey
	fetched time.Time
}

// Keys follows what an issuer publishes. Unlike go-oidc's key set, it can answer
// without waiting, limits its fetches, and drops a key that was withdrawn.
type Keys struct {
	// Client trusts the issuer's CA, and follows no redirect.
	Client *http.Client
	issuer config.Issuer
	log    *slog.Logger
	last   atomic.Pointer[published]

	mu       sync.Mutex
	fetching chan struct{}
	next     time.Time
}

// NewKeys fetches nothing, so that an issuer which is down doesn't keep a gate from starting.
func NewKeys(issuer config.Issuer, log *slog.Logger) (*Keys, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if issuer.CAFile != "" {
		var err error
		if transport.TLSClientConfig.RootCAs, err = mtls.LoadRoots(issuer.CAFile); err != nil {
			return nil, err
		}
	}
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Keys{Client: &http.Client{Transport: transport, Timeout: fetchTime, CheckRedirect: noRedirect}, issuer: issuer, log: log}, nil
}

// current never waits. It returns nil if there are no keys fit to use.
func (k *Keys) current() *published {
	p := k.last.Load()
	if p == nil || time.Since(p.fetched) > refreshAge {
		k.refresh()
	}
	if p == nil || time.Since(p.fetched) > staleAge {
		return nil
	}
	return p
}

// refresh starts a fetch, or joins one. The channel is closed when that ends.
func (k *Keys) refresh() <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fetching == nil {
		k.fetching = make(chan struct{})
		time.AfterFunc(time.Until(k.next), func() {
			if p, err := k.fetch(context.Background()); err != nil {
				k.log.Warn("an issuer's keys can't be fetched", "issuer", k.issuer.Issuer, "error", err)
			} else {
				k.last.Store(p)
			}
			k.mu.Lock()
			defer k.mu.Unlock()
			close(k.fetching)
			k.fetching, k.next = nil, time.Now().Add(fetchGap)
		})
	}
	return k.fetching
}

func (k *Keys) await(ctx context.Context) (*published, error) {
	select {
	case <-k.refresh():
	case <-ctx.Done():
	}
	if p := k.current(); p != nil {
		return p, nil
	}
	return nil, ErrUnreachable
}

// Endpoints waits for the discovery document if there is none yet.
func (k *Keys) Endpoints(ctx context.Context) (_ Endpoints, err error) {
	p := k.current()
	if p == nil {
		if p, err = k.await(ctx); err != nil {
			return Endpoints{}, err
		}
	}
	return p.Endpoints, nil
}

func (k *Keys) fetch(ctx context.Context) (*published, error) {
	p := &published{Endpoints: Endpoints{JWKS: k.issuer.JWKSURL}, fetched: time.Now()}
	if p.JWKS == "" {
		if err := k.get(ctx, strings.TrimSuffix(k.issuer.Issuer, "/")+"/.well-known/openid-configuration", &p.Endpoints); err != nil {
			return nil, err
		}
		if p.Issuer != k.issuer.Issuer {
			return nil, fmt.Errorf("its discovery document calls it %.200q", p.Issuer)
		}
	}
	var set struct{ Keys []json.RawMessage }
	if err := k.get(ctx, p.JWKS, &set); err != nil {
		return nil, err
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" { // one odd key must not spoil the rest
			p.keys = append(p.keys, key)
		}
	}
	return p, nil
}

func (k *Keys) get(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err := errors.Join(err, config.CheckSecureURL(address)); err != nil {
		return err
	}
	// The credential goes only where the operator said, not where a document does.
	if own, _ := url.Parse(k.issuer.Issuer); k.issuer.CredentialFile != "" && (address == k.issuer.JWKSURL || own != nil && own.Host == request.URL.Host) {
		credential, err := os.ReadFile(k.issuer.CredentialFile) // each time, since a kubelet replaces it
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(credential)))
	}
	response, err := k.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, MostAnswerBytes)).Decode(into)
}
