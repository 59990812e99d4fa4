package notify

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/interlock/interlock/internal/settings"
	"github.com/interlock/interlock/services/gate/internal/config"
)

// receiver is a receiver's settings, checked.
type receiver struct {
	config.Receiver
	// events are the types that it wants, and kinds the records that they come from.
	events map[string]bool
	kinds  []string
	// transport is used with no client, so no redirect is followed and no error quotes the URL.
	transport *http.Transport
}

func newReceiver(c config.Receiver, at settings.Value) (*receiver, error) {
	r := &receiver{Receiver: c, events: map[string]bool{}, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: slowestRetry, TLSHandshakeTimeout: attemptTime, MaxResponseHeaderBytes: 64 << 10,
	}}
	var known []string
	for _, t := range eventTypes {
		known = append(known, t.name)
		if slices.Contains(c.Events, t.name) || len(c.Events) == 0 && (c.Format != config.Slack || t.name != actionRoutine) {
			r.events[t.name], r.kinds = true, append(r.kinds, t.kinds...)
		}
	}
	for i, name := range c.Events {
		if !r.events[name] {
			return nil, at.At("events", i).Errorf("unknown event %q; the events are %s", name, strings.Join(known, ", "))
		}
	}
	if _, err := r.address(); err != nil {
		return nil, at.At(map[bool]string{true: "url", false: "url_file"}[c.URLFile == ""]).Errorf("%w", err)
	}
	if c.Format == config.Webhook {
		if _, err := readKeys(c.SigningKey); err != nil {
			return nil, at.At("signing_key_file").Errorf("%w", err)
		}
	}
	if c.CAFile != "" {
		roots := x509.NewCertPool()
		if text, err := os.ReadFile(c.CAFile); err != nil {
			return nil, at.At("ca_file").Errorf("%w", err)
		} else if !roots.AppendCertsFromPEM(text) {
			return nil, at.At("ca_file").Errorf("holds no PEM certificate")
		}
		r.transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return r, nil
}

// address reads the file each time, so that a revoked URL is replaced without a restart.
func (r *receiver) address() (*url.URL, error) {
	text := r.URL
	if r.URLFile != "" {
		var err error
		if text, err = readSecret(r.URLFile); err != nil {
			return nil, err
		}
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("is not a URL") // err would quote it
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	if loopback := ip.IsLoopback() || address.Hostname() == "localhost"; address.Scheme != "https" && (address.Scheme != "http" || !loopback) {
		return nil, errors.New("must start with https://, or with http:// on loopback")
	}
	if address.User != nil && r.URLFile == "" {
		return nil, errors.New("holds a password; put it in a file, and name that with url_file")
	}
	return address, nil
}

func readSecret(path string) (string, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	return strings.Trim(string(text), "\ufeff \t\r\n"), err
}
