package tenant

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"messrelay/channels"
	"messrelay/config"
)

// Link is a connection to a platform, which tenants may share. Every replica makes calls
// through it, and the one with its lease receives its events.
type Link struct {
	Name     string
	Type     config.Platform
	Platform channels.Platform
	// Server is set for the part of a connection that is one server's, which shares the rest with whole.
	Server string
	whole  *Link

	lease   atomic.Pointer[Lease]
	status  finding[channels.Status]
	tenants atomic.Int64
	// readers has a place for each destination that is catching up.
	readers     chan struct{}
	makeReaders sync.Once
}

// in returns the link as a tenant that has signed up at home uses it.
func (l *Link) in(home config.Home) *Link {
	if each, able := l.Platform.(channels.PerServer); able && home.Connection == l.Name {
		return &Link{Name: l.Name, Type: l.Type, Platform: each.In(home.Space), Server: home.Space, whole: l}
	}
	return l
}

// Whole is the link of the whole connection.
func (l *Link) Whole() *Link { return cmp.Or(l.whole, l) }

// Lease says whether this process receives the link's events.
func (l *Link) Lease() Lease {
	if lease := l.Whole().lease.Load(); lease != nil {
		return *lease
	}
	return Lease{}
}

// Count adds to the number of tenants that are served through the link.
func (l *Link) Count(tenants int64) { l.Whole().tenants.Add(tenants) }

// Crowded reports whether they are too many to ask the platform about each.
func (l *Link) Crowded() bool { return l.Whole().tenants.Load() > 20 }

const maxReaders = 8

func (l *Link) places() chan struct{} {
	l = l.Whole()
	l.makeReaders.Do(func() { l.readers = make(chan struct{}, maxReaders) })
	return l.readers
}

// Busy reports whether half of the places for catching up are taken.
func (l *Link) Busy() bool { return len(l.places()) >= maxReaders/2 }

// AwaitTurn lets only a few destinations of a crowded link catch up at once. Hundreds would
// share the bot's calls so thinly that none finished in time.
func (l *Link) AwaitTurn(ctx context.Context) (done func()) {
	if places := l.places(); l.Crowded() {
		select {
		case places <- struct{}{}:
			return func() { <-places }
		case <-ctx.Done():
		}
	}
	return func() {}
}

// SetLease is for a link that is not running.
func (l *Link) SetLease(lease Lease) { l.lease.Store(&lease) }

func (l *Link) statusPin() pin { return pin{lease: l.Lease(), kind: "link/", name: l.Name} }

// Status is the last that the platform reported.
func (l *Link) Status() channels.Status { return l.Whole().status.get(l.statusPin()) }

// SetStatus records a report, and says whether it is news.
func (l *Link) SetStatus(s channels.Status) (changed bool) {
	return l.status.swap(l.statusPin(), s) != s
}
