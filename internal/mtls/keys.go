package mtls

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
)

// Files names one side's PEM files.
type Files struct {
	CA   string `yaml:"ca_file"`
	Cert string `yaml:"cert_file"`
	Key  string `yaml:"key_file"`
}

// Keys is one side's certificate and the CA that it trusts. Each handshake
// takes both afresh, so they can be replaced without a restart.
type Keys struct {
	roots func() *x509.CertPool
	own   func(context.Context) (tls.Certificate, error)
}

// Load reads the files.
func (f Files) Load() (*Keys, error) {
	if f.CA == "" || f.Cert == "" || f.Key == "" {
		return nil, errors.New("ca_file, cert_file and key_file are all needed")
	}
	roots, err := following(func() (*x509.CertPool, error) { return LoadRoots(f.CA) })
	if err != nil {
		return nil, err
	}
	own, err := following(func() (tls.Certificate, error) { return tls.LoadX509KeyPair(f.Cert, f.Key) })
	if err != nil {
		return nil, fmt.Errorf("load %s and %s: %w", f.Cert, f.Key, err)
	}
	return &Keys{roots, func(context.Context) (tls.Certificate, error) { return own(), nil }}, nil
}

// Issued returns keys whose certificate comes from a function instead of files.
func Issued(caFile string, own func(context.Context) (tls.Certificate, error)) (*Keys, error) {
	if caFile == "" {
		return nil, errors.New("ca_file is needed")
	}
	roots, err := following(func() (*x509.CertPool, error) { return LoadRoots(caFile) })
	if err != nil {
		return nil, err
	}
	return &Keys{roots, own}, nil
}

// following loads at each use. It falls back on the last good value, because a
// certificate and its key are not replaced in one step.
func following[T any](load func() (T, error)) (func() T, error) {
	var mu sync.Mutex
	last, err := load()
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		if loaded, err := load(); err == nil {
			last = loaded
		}
		return last
	}, err
}

// LoadRoots reads a PEM file of CA certificates.
func LoadRoots(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return roots, nil
}
