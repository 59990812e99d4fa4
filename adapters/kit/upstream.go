package kit

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/interlock/interlock/internal/mtls"
	"github.com/interlock/interlock/internal/telemetry"
)

// Roots returns what ca_file holds or, where there is none, nil for the host's own.
func (c Component) Roots() (*x509.CertPool, error) {
	if c.CAFile == "" {
		return nil, nil
	}
	roots, err := mtls.LoadRoots(c.CAFile)
	if err != nil {
		return nil, c.Source.At("ca_file").Errorf("%w", err)
	}
	return roots, nil
}

// Transport is for a system's HTTP API. It takes no proxy from the environment.
func Transport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}
}

// HTTPClient takes nothing from the environment: no proxy, cookie or netrc.
func HTTPClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport: Traced(Transport(roots)),
		// The token must stay with its server, and a write must not be sent twice.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0]; first.Method != http.MethodGet || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || len(via) > 5 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Traced gives each request to a managed system a span, up to its response's
// headers. The span has no path, which may hold an argument, and the system is sent no trace id.
func Traced(transport *http.Transport) http.RoundTripper { return traced{transport} }

type traced struct{ *http.Transport }

func (t traced) RoundTrip(request *http.Request) (*http.Response, error) {
	_, span := telemetry.Client(request.Context(), request.Method)
	defer span.End()
	span.SetAttributes(attribute.String("http.request.method", request.Method), attribute.String("server.address", request.URL.Hostname()))
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		telemetry.Fail(span, "no_response")
		return nil, err
	}
	if span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode)); response.StatusCode >= http.StatusBadRequest {
		telemetry.Fail(span, strconv.Itoa(response.StatusCode))
	}
	return response, nil
}
