package client

import (
	"crypto/x509"
	"testing"
)

func TestPlainTextIsUsedOnlyOnLoopbackOrWhenAskedFor(t *testing.T) {
	for _, c := range []struct {
		options  Options
		hostPort string
		plain    bool
	}{
		{Options{Address: "127.0.0.1:7401"}, "127.0.0.1:7401", true},
		{Options{Address: "[::1]:7401"}, "[::1]:7401", true},
		{Options{Address: "localhost:7401\n"}, "localhost:7401", true},
		{Options{Address: "localhost:7401", Roots: x509.NewCertPool()}, "localhost:7401", false},
		{Options{Address: "localhost.example:7401"}, "localhost.example:7401", false},
		{Options{Address: "192.0.2.1:7401"}, "192.0.2.1:7401", false},
		{Options{Address: "https://gate.example/"}, "gate.example:443", false},
		{Options{Address: "http://gate.example"}, "gate.example:80", true},
	} {
		if hostPort, plain, err := c.options.target(c.options.Address); hostPort != c.hostPort || plain != c.plain || err != nil {
			t.Errorf("%q: got %s, plain %t, %v", c.options.Address, hostPort, plain, err)
		}
	}
}

func TestAMistakenAddressIsRefused(t *testing.T) {
	for _, address := range []string{"", "gate.example", "grpc://gate.example:1", "https://", "https://gate.example/path"} {
		if _, err := New(Options{Address: address}); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}
