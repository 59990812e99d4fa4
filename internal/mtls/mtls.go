// Package mtls secures the link between gate and adapter. Each side proves an
// identity, the URI in a certificate from the operator's CA; host names play
// no part.
package mtls

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
)

// Gate is the identity of every gate replica.
const Gate = "spiffe://interlock/gate"

const adapterPrefix = "spiffe://interlock/adapter/"

// Adapter returns the identity of the adapter with the given name.
func Adapter(name string) string { return adapterPrefix + name }

// ForAdapter configures an adapter's server to accept the gate alone.
func (k *Keys) ForAdapter() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		own, err := k.own(hello.Context())
		if err != nil {
			return nil, err
		}
		return &tls.Config{
			MinVersion:   tls.VersionTLS13,
			Certificates: []tls.Certificate{own},
			ClientAuth:   tls.RequireAndVerifyClientCert,
			ClientCAs:    k.roots(),
			VerifyConnection: func(state tls.ConnectionState) error {
				if peer := Identity(state); peer != Gate {
					return fmt.Errorf("the client is %q, not the gate", peer)
				}
				return nil
			},
		}, nil
	}}
}

// ForGate configures the gate's client to accept the adapter with the given
// identity or, where that is empty, any adapter.
func (k *Keys) ForGate(identity string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			own, err := k.own(request.Context())
			return &own, err
		},
		InsecureSkipVerify: true, //nolint:gosec // skips the host name; the chain and the identity are checked below
		VerifyConnection: func(state tls.ConnectionState) error {
			intermediates := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates[1:] {
				intermediates.AddCert(certificate)
			}
			if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: k.roots(), Intermediates: intermediates}); err != nil {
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
