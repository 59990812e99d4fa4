package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/interlock/interlock/adapters/http/internal/address"
	"github.com/interlock/interlock/adapters/http/internal/route"
	"github.com/interlock/interlock/adapters/kit"
)

const (
	// maxReplyBytes is counted after decompression. A reply is held whole, to be redacted before it is cut.
	maxReplyBytes = 4 << 20
	// addressTrust spares most calls a look-up before policy. Each dial is checked whatever this says.
	addressTrust = 10 * time.Second
)

// client has bare transports and no http.Client, so nothing can follow a redirect, or take a cookie or a proxy.
type client struct {
	options
	endpoint       *url.URL
	guard          address.Guard
	reads, changes *http.Transport
	addressPassed  atomic.Pointer[time.Time]
}

func newClient(config kit.Component, o options, network address.Network) (*client, error) {
	endpoint, err := url.Parse(strings.TrimSuffix(config.Endpoint, "/"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Hostname() == "" || strings.ContainsAny(config.Endpoint, "?#") {
		return nil, config.Source.At("endpoint").Errorf("must be https://HOST, with any port and path, and no query")
	}
	roots, err := config.Roots()
	if err != nil {
		return nil, err
	}
	c := &client{options: o, endpoint: endpoint, guard: address.Guard{Network: network, Allowed: o.allowed, Plain: endpoint.Scheme == "http"}}
	c.reads = kit.Transport(roots)
	c.reads.DialContext, c.reads.MaxResponseHeaderBytes = c.guard.Dial, 64<<10
	// On a connection that it has used before, Go sends some requests again after a failure.
	c.changes = c.reads.Clone()
	c.changes.DisableKeepAlives = true
	return c, nil
}

func (c *client) close() error {
	c.reads.CloseIdleConnections()
	return nil
}

// unsent is the failure of a request that never left.
func unsent(err error) error {
	if refused, ok := errors.AsType[*address.RefusedError](err); ok {
		return kit.OutOfScopef("%v", refused)
	}
	return kit.NothingChanged(err)
}

func (c *client) checkAddress(ctx context.Context) error {
	if passed := c.addressPassed.Load(); passed != nil && time.Since(*passed) < addressTrust {
		return nil
	}
	_, err := c.guard.Check(ctx, c.endpoint.Hostname())
	if err == nil {
		c.addressPassed.Store(new(time.Now()))
	}
	return unsent(err)
}

// checkConnection sends no request, since none is declared for the purpose.
func (c *client) checkConnection(ctx context.Context) error {
	port := "443"
	if c.guard.Plain {
		port = "80"
	}
	connection, err := c.guard.Dial(ctx, "tcp", net.JoinHostPort(c.endpoint.Hostname(), cmp.Or(c.endpoint.Port(), port)))
	if err != nil {
		return err
	}
	defer connection.Close() //nolint:errcheck // nothing was sent
	if c.guard.Plain {
		return nil
	}
	config := c.reads.TLSClientConfig.Clone()
	config.ServerName = c.endpoint.Hostname()
	return tls.Client(connection, config).HandshakeContext(ctx)
}

// outgoing is a request that lies on a route.
type outgoing struct {
	method string
	target route.Target
	body   string
	header http.Header
}

func (o outgoing) String() string { return o.method + " " + o.target.String() }

func (c *client) build(ctx context.Context, call kit.Call, o outgoing) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, o.method, c.endpoint.String()+o.target.String(), strings.NewReader(o.body))
	if err != nil {
		return nil, err
	}
	header := request.Header
	header.Set("User-Agent", strings.TrimSpace("interlock "+call.ActionID))
	header.Set("Accept", "application/json, */*;q=0.5")
	if o.body != "" {
		header.Set("Content-Type", "application/json")
	}
	for name, value := range c.Headers {
		header.Set(name, value)
	}
	maps.Copy(header, o.header)
	if credential := call.Credential; credential != "" {
		if strings.EqualFold(c.CredentialScheme, "Basic") {
			credential = base64.StdEncoding.EncodeToString([]byte(credential))
		}
		header.Set(c.CredentialHeader, strings.TrimSpace(c.CredentialScheme+" "+credential))
	}
	return request, nil
}

// send gives a [kit.Failure] only if the request never left.
func (c *client) send(ctx context.Context, call kit.Call, via *http.Transport, o outgoing) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.RequestTime)
	defer cancel()
	var connected atomic.Bool
	request, err := c.build(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}), call, o)
	if err != nil {
		return reply{}, unsent(err)
	}
	response, err := kit.Traced(via).RoundTrip(request)
	if err != nil {
		if err = fmt.Errorf("%.200s got no reply: %w", o, err); !connected.Load() {
			err = unsent(err)
		}
		return reply{}, err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	r := reply{to: o, status: response.StatusCode, header: response.Header}
	switch body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1)); {
	case err != nil:
		r.lost = kit.Unavailablef("the reply broke off: %v", err)
	case len(body) > maxReplyBytes:
		r.lost = kit.Rejectedf("the reply is over %d MiB; ask for less", maxReplyBytes>>20)
	default:
		r.raw = body
		r.body = bytes.TrimPrefix(body, []byte("\ufeff"))
	}
	return r, nil
}
