package http

import (
	"context"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/interlock/interlock/adapters/adaptertest"
	"github.com/interlock/interlock/adapters/http/internal/address"
)

// fakeNetwork answers look-ups from a list, and leads every dial to the test's own server.
type fakeNetwork struct {
	mu      sync.Mutex
	answer  string
	dialled []string
}

func (n *fakeNetwork) point(answer string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answer = answer
}

func (n *fakeNetwork) dials() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.dialled, " ")
}

func onFakeNetwork(t *testing.T, endpoint, answer, allowed string) (rig, *fakeNetwork) {
	s, n := newServer(t, answering(`{"ok":true}`)), &fakeNetwork{answer: answer}
	s.StartTLS()
	network := address.Network{
		Lookup: func(context.Context, string, string) (found []netip.Addr, _ error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			for text := range strings.FieldsSeq(n.answer) {
				found = append(found, netip.MustParseAddr(text))
			}
			return found, nil
		},
		Dial: func(_ context.Context, _, to string) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.dialled = append(n.dialled, to)
			return net.Dial("tcp", s.Listener.Addr().String())
		},
	}
	ca := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	file := adapterFile(t, fmt.Sprintf("endpoint: %q, ca_file: %q", endpoint, ca), readToken, writeToken,
		"allow_addresses: ["+allowed+"], routes: [{method: GET, path: /a}, {method: POST, path: /a}]")
	return rig{adaptertest.Start(t, adapterOn(network), file, adaptertest.FloorDown), s, t}, n
}

// The test server's certificate is for this name.
const named = "https://example.com"

func TestAnAddressThatIsNotPublicNeedsTheOperatorsWord(t *testing.T) {
	t.Parallel()
	for answer, word := range map[string]string{
		"10.1.2.3": "10.1.0.0/16", "172.16.0.9": "172.16.0.9", "192.168.1.1": "192.168.0.0/16", "127.0.0.2": "127.0.0.0/8",
		"169.254.7.7": "169.254.7.7", "100.64.0.1": "100.64.0.0/10", "0.0.0.0": "0.0.0.0", "224.0.0.9": "224.0.0.0/4",
		"::1": "::1", "fd00::7": "fd00::/8", "fe80::7%lo": "fe80::/10", "::ffff:10.1.2.3": "10.1.2.3",
		"64:ff9b::a01:203": "64:ff9b::/96", "2002:a01:203::": "2002::/16",
	} {
		r, network := onFakeNetwork(t, named, answer, "10.9.9.9")
		fails(t, r.resolve(r.Call("http_get", `{"path":"/a"}`)).GetFailure(), "OUT_OF_SCOPE", "allow_addresses")
		fails(t, r.get("/a").GetFailure(), "OUT_OF_SCOPE", "allow_addresses")
		if network.dials() != "" {
			t.Errorf("%s was dialled", network.dials())
		}
		r, _ = onFakeNetwork(t, named, answer, fmt.Sprintf("%q", word))
		holds(t, r.get("/a").GetResultJson(), `"ok":true`)
	}
}

func TestOnlyTheAddressThatPassedIsDialled(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"10.1.2.3 203.0.113.7": "203.0.113.7:443", "2001:db8::7": "[2001:db8::7]:443"} {
		r, network := onFakeNetwork(t, named, answer, "")
		if holds(t, r.get("/a").GetResultJson(), `"ok":true`); network.dials() != want {
			t.Errorf("dialled %s, want %s", network.dials(), want)
		}
	}
}

func TestANameThatChangesItsAnswerAfterTheCheckIsNotDialled(t *testing.T) {
	t.Parallel()
	r, network := onFakeNetwork(t, named, "203.0.113.7", "")
	call := r.request("POST", "/a", "{}")
	holds(t, r.resolve(call).GetArgsJson(), "/a")
	network.point("10.1.2.3")
	_, applied := r.change(call)
	fails(t, applied.GetFailure(), "OUT_OF_SCOPE", "10.1.2.3")
	holds(t, applied.GetStatus().String(), "NOT_APPLIED")
	network.point("203.0.113.8")
	r.change(call)
	if r.wantSeen("POST /a"); network.dials() != "203.0.113.8:443" {
		t.Errorf("dialled %s", network.dials())
	}
}

func TestLiteralsPlainTextAndCertificatesAreCheckedToo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ endpoint, answer, kind, complaint string }{
		{"https://10.1.2.3", "203.0.113.7", "OUT_OF_SCOPE", "10.1.2.3"},
		{"http://example.com", "203.0.113.7", "OUT_OF_SCOPE", "loopback only"},
		{"https://other.test", "203.0.113.7", "UNAVAILABLE", "certificate"},
		{named, "", "UNAVAILABLE", "has no address"},
	} {
		r, _ := onFakeNetwork(t, c.endpoint, c.answer, "")
		fails(t, r.get("/a").GetFailure(), c.kind, c.complaint)
		r.wantSeen()
	}
}
