// Package keyring holds the secrets that an adapter's file names, and knows
// them all for redaction.
package keyring

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/interlock/interlock/adapters/kit/internal/lease"
	"github.com/interlock/interlock/adapters/kit/internal/vault"
	"github.com/interlock/interlock/internal/adapterconfig"
	"github.com/interlock/interlock/internal/mtls"
)

// Keyring is one adapter's secrets.
type Keyring struct {
	memory
	log         *slog.Logger
	vault       *vault.Session
	certificate *adapterconfig.Certificate
	// Each keeper and each closer may need those before it, so both end in reverse.
	keepers []*lease.Keeper
	closers []func() error
}

// New reaches no server.
func New(config *adapterconfig.File, log *slog.Logger) (*Keyring, error) {
	k := &Keyring{memory: memory{history: map[any][]string{}}, log: log}
	if config.Vault == nil {
		return k, nil
	}
	transport, err := httpClient(config.Vault.CAFile)
	if err != nil {
		return nil, config.Source.At("vault", "ca_file").Errorf("%w", err)
	}
	client, err := vault.NewClient(config.Vault, transport)
	if err != nil {
		return nil, err
	}
	signIn := client.SignIn(config.Vault, k.read)
	k.vault = &vault.Session{Client: client, Tokens: k.keep("the Vault token", k.remembering(signIn), k.tally(nil, nil))}
	k.certificate = config.Vault.Certificate
	return k, nil
}

// Keys returns the adapter's side of mutual TLS. Files win over Vault, since only flags can name both.
func (k *Keyring) Keys(files mtls.Files) (*mtls.Keys, error) {
	if k.certificate == nil || files.Cert != "" || files.Key != "" {
		return files.Load()
	}
	keeper := k.keep("the adapter's certificate", k.vault.Certificate(k.certificate), k.tally(nil, nil))
	keys, err := mtls.Issued(files.CA, func(ctx context.Context) (tls.Certificate, error) {
		bundle, err := keeper.Acquire(ctx)
		if err != nil {
			return tls.Certificate{}, err
		}
		defer bundle.Release()
		return tls.X509KeyPair([]byte(bundle.Value()), []byte(bundle.Value()))
	})
	if err == nil {
		keeper.Start()
	}
	return keys, err
}

// Close disconnects each component and revokes its leases, and the Vault token last.
func (k *Keyring) Close() error {
	for _, keeper := range slices.Backward(k.keepers) {
		keeper.Stop()
	}
	var errs []error
	for _, closer := range slices.Backward(k.closers) {
		errs = append(errs, closer())
	}
	k.closers = nil
	return errors.Join(errs...)
}

func (k *Keyring) tally(retire func(string), disconnect func() error) *lease.Tally {
	tally := lease.NewTally(retire)
	k.closers = append(k.closers, func() error { return tally.Close(disconnect) })
	return tally
}

func (k *Keyring) keep(name string, source lease.Source, tally *lease.Tally) *lease.Keeper {
	keeper := lease.NewKeeper(source, tally, func(problem error) {
		if problem == nil {
			k.log.Info("a credential can be had again", "credential", name)
		} else {
			k.log.Warn("trouble with a credential", "credential", name, "problem", k.Redactor().Text(problem.Error()))
		}
	})
	k.keepers = append(k.keepers, keeper)
	return keeper
}

// httpClient follows no redirect by itself, which would carry a secret elsewhere.
func httpClient(caFile string) (_ *http.Client, err error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		if config.RootCAs, err = mtls.LoadRoots(caFile); err != nil {
			return nil, err
		}
	}
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
