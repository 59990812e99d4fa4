package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
)

// PublicKey checks what a gate has signed.
type PublicKey ed25519.PublicKey

// CreateKey writes a new signing key, and its public half for auditors.
func CreateKey(privateFile, publicFile string) error {
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness doesn't fail
	privateDER, privateErr := x509.MarshalPKCS8PrivateKey(private)
	publicDER, publicErr := x509.MarshalPKIXPublicKey(public)
	return errors.Join(privateErr, publicErr,
		os.WriteFile(privateFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER}), 0o600),
		os.WriteFile(publicFile, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}), 0o600))
}

// ReadPublicKey reads a PEM file.
func ReadPublicKey(path string) (PublicKey, error) {
	key, err := readKey[ed25519.PublicKey](path, "public", x509.ParsePKIXPublicKey)
	return PublicKey(key), err
}

func readKey[Key any](path, half string, parse func([]byte) (any, error)) (key Key, _ error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return key, err
	}
	if block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff"))); block != nil {
		parsed, _ := parse(block.Bytes) // the message below says more
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s holds no Ed25519 %s key in PEM", path, half)
}
