package testbed

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy passes loopback connections on to one of the test's own servers, and can break them.
type Proxy struct {
	// URL is the server's, with the proxy's address in it.
	URL string
	// LoseReply, while set, sees each piece that a client sends. If it returns
	// true the piece is delivered, and the connection is cut at the server's reply.
	LoseReply atomic.Pointer[func(sent []byte) bool]

	open sync.Map // of net.Conn
}

// NewProxy stands in front of the server at a URL until the test ends.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	address, err := url.Parse(serverURL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String()}
	t.Cleanup(func() {
		must(t, listener.Close())
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, server)
		}
	}()
	return p
}

// Cut closes every open connection.
func (p *Proxy) Cut() {
	for conn := range p.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (p *Proxy) relay(client net.Conn, address string) {
	p.open.Store(client, nil)
	defer p.open.Delete(client)
	defer client.Close() //nolint:errcheck // either end may have gone
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close() //nolint:errcheck // as above
		_, _ = io.Copy(writerFunc(func(piece []byte) (int, error) {
			if lose := p.LoseReply.Load(); lose != nil && (*lose)(piece) {
				doomed.Store(true)
			}
			return server.Write(piece)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(piece []byte) (int, error) {
		if doomed.Load() {
			return 0, io.ErrClosedPipe
		}
		return client.Write(piece)
	}), server)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(piece []byte) (int, error) { return f(piece) }
