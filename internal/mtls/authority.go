package mtls

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	authorityLife   = 10 * 365 * 24 * time.Hour
	certificateLife = 365 * 24 * time.Hour
)

// Authority is a CA kept in a folder, for installs on one machine.
type Authority struct{ Dir string }

// Create makes the CA's key and certificate.
func (a Authority) Create() error {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return err
	}
	return a.write("ca", nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Interlock local CA"},
		NotAfter:              time.Now().Add(authorityLife),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	})
}

// Issue writes NAME.crt and NAME.key for an identity.
func (a Authority) Issue(name, identity string) (Files, error) {
	if strings.EqualFold(name, "ca") || name != filepath.Base(name) {
		return Files{}, fmt.Errorf("a certificate can't be named %q: it would replace the CA or leave its folder", name)
	}
	ca, err := tls.LoadX509KeyPair(a.files("ca").Cert, a.files("ca").Key)
	if err != nil {
		return Files{}, err
	}
	uri, err := url.Parse(identity)
	if err != nil {
		return Files{}, err
	}
	usage := x509.ExtKeyUsageServerAuth
	if identity == Gate {
		usage = x509.ExtKeyUsageClientAuth
	}
	return a.files(name), a.write(name, &ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		URIs:        []*url.URL{uri},
		NotAfter:    time.Now().Add(certificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{usage},
	})
}

func (a Authority) files(name string) Files {
	stem := filepath.Join(a.Dir, name)
	return Files{CA: filepath.Join(a.Dir, "ca.crt"), Cert: stem + ".crt", Key: stem + ".key"}
}

// write signs template with issuer or, where that is nil, with its own new key.
func (a Authority) write(name string, issuer *tls.Certificate, template *x509.Certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour) // allows for clock skew
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey)
	if err != nil {
		return err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(a.files(name).Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600),
		os.WriteFile(a.files(name).Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
	)
}
