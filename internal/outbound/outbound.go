// Package outbound makes the HTTP client for addresses that a stranger may have chosen.
package outbound

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// ErrPrivate is what a call fails with if the guard refuses its address.
var ErrPrivate = errors.New("a private or loopback address")

// Client makes the calls to one receiver, and follows no redirect. A foreign URL, which
// the operator did not write, may lead only to a public address or one that is allowed.
func Client(foreign bool, allowed []netip.Prefix) *http.Client {
	const connectTimeout, callTimeout = 10 * time.Second, 30 * time.Second
	dialer := &net.Dialer{Timeout: connectTimeout}
	// On a kept connection that has gone stale, nobody could tell whether a post arrived.
	transport := &http.Transport{DialContext: dialer.DialContext, TLSHandshakeTimeout: connectTimeout, DisableKeepAlives: true}
	if foreign {
		// It gets no proxy, which would dial in our place.
		dialer.Control = guard(allowed)
	} else {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{
		Transport: transport, Timeout: callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// guard judges each address as it is dialled, so that no answer from DNS can
// come between the check and the connection.
func guard(allowed []netip.Prefix) func(network, address string, _ syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !mayDial(to.Addr(), allowed) {
			return ErrPrivate
		}
		return nil
	}
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 addresses end in the IPv4 address that they lead to.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// reserved is what netip calls global, though it does not lead to the internet.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carriers' NAT, and VPNs
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 tunnel to any IPv4 address
		netip.MustParsePrefix("2002::/16"),
	}
)

func mayDial(a netip.Addr, allowed []netip.Prefix) bool {
	a = a.WithZone("").Unmap()
	if nat64.Contains(a) {
		a, _ = netip.AddrFromSlice(a.AsSlice()[12:])
	}
	holds := func(p netip.Prefix) bool { return p.Contains(a) }
	public := a.IsGlobalUnicast() && !a.IsPrivate() && (a.Is4() || globalIPv6.Contains(a)) && !slices.ContainsFunc(reserved, holds)
	return public || slices.ContainsFunc(allowed, holds)
}
