// Package throttle limits the calls that come without a valid credential, for each client
// address and in total. It counts within one process.
package throttle

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"messrelay/mess"
)

// Kind is a sort of call. Each is counted apart, so a flood of one leaves the others alone.
type Kind struct {
	name string
	// perAddress and total are for a minute, and may all come at once.
	perAddress, total int
}

// The kinds. The first two cost little, and a hosted assistant makes them for all of its
// users from one address. The others make the daemon call another server.
var (
	Anonymous = Kind{"calls without a credential", 600, 30_000}
	Wrong     = Kind{"calls with a wrong credential", 600, 30_000}
	SignIn    = Kind{"sign-ins and installs", 60, 1200}
	Fetch     = Kind{"new apps", 20, 400}
)

const maxAddresses = 50_000

// Limiter counts for the whole daemon.
type Limiter struct {
	clock   clockwork.Clock
	proxies func() []netip.Prefix

	mu        sync.Mutex
	addresses *simplelru.LRU[source, *rate.Limiter]
	totals    map[pool]*rate.Limiter
}

type source struct {
	kind    Kind
	network netip.Prefix
}

// pool is a total. Busy addresses share one and the rest another, so that a flood from
// several addresses does not use up what a newcomer needs.
type pool struct {
	kind Kind
	busy bool
}

// New makes a Limiter. proxies returns the addresses whose X-Forwarded-For is believed.
func New(clock clockwork.Clock, proxies func() []netip.Prefix) *Limiter {
	addresses, _ := simplelru.NewLRU[source, *rate.Limiter](maxAddresses, nil) // It fails only for a size of zero.
	return &Limiter{clock: clock, proxies: proxies, addresses: addresses, totals: map[pool]*rate.Limiter{}}
}

// Spend counts a call, or refuses it as mess.TooFast.
func (l *Limiter) Spend(r *http.Request, kind Kind) error {
	from, now := source{kind, networkOf(client(r, l.proxies()))}, l.clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	own, known := l.addresses.Get(from)
	if !known {
		own = perMinute(kind.perAddress)
		l.addresses.Add(from, own)
	}
	shared := pool{kind: kind, busy: own.TokensAt(now) < 0.9*float64(kind.perAddress)}
	if l.totals[shared] == nil {
		l.totals[shared] = perMinute(kind.total / 2)
	}
	if err := take(own, now, kind.name+" from your address"); err != nil {
		return err
	}
	return take(l.totals[shared], now, kind.name)
}

func perMinute(calls int) *rate.Limiter { return rate.NewLimiter(rate.Limit(calls)/60, calls) }

func take(bucket *rate.Limiter, now time.Time, what string) error {
	if bucket.AllowN(now, 1) {
		return nil
	}
	seconds := int(math.Ceil(1 / float64(bucket.Limit())))
	return &mess.Refusal{Code: mess.TooFast, RetryAfter: seconds, Message: fmt.Sprintf("there have been too many %s; try again in %d s", what, seconds)}
}

// client reads X-Forwarded-For from its end, for as long as a trusted proxy wrote it. What
// stands before that, the client may have made up.
func client(r *http.Request, proxies []netip.Prefix) netip.Addr {
	from := parseAddress(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		next := parseAddress(strings.TrimSpace(hop))
		if !next.IsValid() || !slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(from) }) {
			break
		}
		from = next
	}
	return from
}

// parseAddress takes one with or without a port, and gives zero for anything else.
func parseAddress(text string) netip.Addr {
	withPort, _ := netip.ParseAddrPort(text)
	alone, _ := netip.ParseAddr(text)
	return cmp.Or(withPort.Addr(), alone).WithZone("").Unmap()
}

// networkOf counts an IPv6 site as one, since a customer may be given a whole /48.
func networkOf(a netip.Addr) netip.Prefix {
	return netip.PrefixFrom(a, min(a.BitLen(), 48)).Masked()
}
