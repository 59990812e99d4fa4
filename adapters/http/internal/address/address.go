// Package address decides which IP addresses an endpoint may be reached at.
package address

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

const dialTime = 10 * time.Second

// Network is all that the adapter asks of the outside world.
type Network struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// System is the host's own network.
func System() Network {
	return Network{net.DefaultResolver.LookupNetIP, new(net.Dialer).DialContext}
}

// Guard lets through public addresses, and those that the operator names.
type Guard struct {
	Network Network
	Allowed []netip.Prefix
	// Plain says that the connection has no TLS, and so must not leave the host.
	Plain bool
}

// RefusedError says that the endpoint leads only to addresses that it may not be reached at.
type RefusedError struct{ reason string }

func (e *RefusedError) Error() string { return e.reason }

var (
	// All of IPv6 outside this is special, the ranges that translate to IPv4 included.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// What netip counts as global, but doesn't lead to the internet.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carriers' and overlay networks
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"), // Teredo, among others
		netip.MustParsePrefix("2002::/16"), // 6to4
	}
)

func within(ranges []netip.Prefix, a netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(a) })
}

func public(a netip.Addr) bool {
	return a.IsGlobalUnicast() && !a.IsPrivate() && !within(special, a) && (a.Is4() || globalIPv6.Contains(a))
}

// ParseRange reads a range in CIDR form, or one address.
func ParseRange(text string) (netip.Prefix, error) {
	if a, err := netip.ParseAddr(text); err == nil {
		return a.Unmap().Prefix(a.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}

// Check returns those of a host's addresses that may be dialled. There is at least one.
func (g Guard) Check(ctx context.Context, host string) (passed []netip.Addr, err error) {
	literal, err := netip.ParseAddr(host)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = g.Network.Lookup(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	err = fmt.Errorf("%s has no address", host)
	for _, a := range found {
		switch a = a.Unmap(); {
		case g.Plain && !a.IsLoopback():
			err = &RefusedError{fmt.Sprintf("%s is at %s, but plain http:// is for loopback only; use https://", host, a)}
		case !public(a) && !within(g.Allowed, a.WithZone("")):
			err = &RefusedError{fmt.Sprintf("%s is at %s, which isn't a public address; an operator can list it under allow_addresses (connect's --allow-address)", host, a)}
		default:
			passed = append(passed, a)
		}
	}
	if len(passed) == 0 {
		return nil, err
	}
	return passed, nil
}

// Dial connects to the very addresses that it has checked, so a name that changes its answer gains nothing.
func (g Guard) Dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	passed, err := g.Check(ctx, host)
	for _, a := range passed {
		share, cancel := context.WithTimeout(ctx, max(dialTime/time.Duration(len(passed)), 2*time.Second))
		connection, failure := g.Network.Dial(share, network, net.JoinHostPort(a.String(), port))
		if cancel(); failure == nil {
			return connection, nil
		}
		err = errors.Join(err, failure)
	}
	return nil, err
}
