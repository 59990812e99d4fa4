package bundlefile

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
)

// Key is one half of a P-256 or RSA key. It decides the algorithm, which a bundle has no say in.
type Key struct{ pem, algorithm string }

// ReadPublicKey reads a PEM file.
func ReadPublicKey(path string) (*Key, error) {
	return readKey(path, "PUBLIC KEY", x509.ParsePKIXPublicKey)
}

// ReadPrivateKey reads a PEM file in PKCS #8.
func ReadPrivateKey(path string) (*Key, error) {
	return readKey(path, "PRIVATE KEY", x509.ParsePKCS8PrivateKey)
}

func readKey(path, kind string, parse func([]byte) (any, error)) (*Key, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode([]byte(strings.TrimPrefix(string(text), "\ufeff"))); block != nil && block.Type == kind {
		key, _ := parse(block.Bytes) // the message below says more
		if private, ok := key.(crypto.Signer); ok {
			key = private.Public()
		}
		if key, ok := key.(*ecdsa.PublicKey); ok && key.Curve == elliptic.P256() {
			return &Key{string(pem.EncodeToMemory(block)), "ES256"}, nil
		}
		if key, ok := key.(*rsa.PublicKey); ok && key.N.BitLen() >= 2048 {
			return &Key{string(pem.EncodeToMemory(block)), "RS256"}, nil
		}
	}
	return nil, fmt.Errorf("%s must start with -----BEGIN %s-----, and be P-256, or RSA of 2048 bits or more", path, kind)
}
