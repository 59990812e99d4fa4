// Package mtls secures the link between gate and adapter. Each side proves an
// identity, the URI in a certificate from the operator's CA; host names play
// no part.
package mtls

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Gate is the identity of every gate replica.
const Gate = "spiffe://interlock/gate"

const adapterPrefix = "spiffe://interlock/adapter/"

// Adapter returns the identity of the adapter with the given name.
func Adapter(name string) string { return adapterPrefix + name }

// Files names one side's PEM files.
type Files struct {
	CA   string `yaml:"ca_file"`
	Cert string `yaml:"cert_file"`
	Key  string `yaml:"key_file"`
}

// Keys is one side's certificate and the CA that it trusts.
type Keys struct {
	roots *x509.CertPool
	own   tls.Certificate
}

// Load reads the files.
func (f Files) Load() (*Keys, error) {
	if f.CA == "" || f.Cert == "" || f.Key == "" {
		return nil, errors.New("ca_file, cert_file and key_file are all needed")
	}
	roots, err := LoadRoots(f.CA)
	if err != nil {
		return nil, err
	}
	own, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("load %s and %s: %w", f.Cert, f.Key, err)
	}
	return &Keys{roots, own}, nil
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

// ForAdapter configures an adapter's server to accept the gate alone.
func (k *Keys) ForAdapter() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{k.own},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    k.roots,
		VerifyConnection: func(state tls.ConnectionState) error {
			if peer := Identity(state); peer != Gate {
				return fmt.Errorf("the client is %q, not the gate", peer)
			}
			return nil
		},
	}
}

// ForGate configures the gate's client to accept the adapter with the given
// identity or, where that is empty, any adapter.
func (k *Keys) ForGate(identity string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		Certificates:       []tls.Certificate{k.own},
		InsecureSkipVerify: true, //nolint:gosec // skips the host name; the chain and the identity are checked below
		VerifyConnection: func(state tls.ConnectionState) error {
			intermediates := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates[1:] {
				intermediates.AddCert(certificate)
			}
			if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: k.roots, Intermediates: intermediates}); err != nil {
				return err
			}
			if peer := Identity(state); !strings.HasPrefix(peer, adapterPrefix) || identity != "" && peer != identity {
				return fmt.Errorf("the server is %q, not the expected adapter", peer)
			}
			return nil
		},
	}
}

// Identity returns the identity in a peer's certificate, or "" if it has none.
func Identity(state tls.ConnectionState) string {
	if len(state.PeerCertificates) == 0 || len(state.PeerCertificates[0].URIs) != 1 {
		return ""
	}
	return state.PeerCertificates[0].URIs[0].String()
}
