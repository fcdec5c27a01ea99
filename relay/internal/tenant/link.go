package tenant

import (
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

	lease        atomic.Pointer[Lease]
	status       finding[channels.Status]
	destinations atomic.Int64
}

// Lease says whether this process receives the link's events.
func (l *Link) Lease() Lease {
	if lease := l.lease.Load(); lease != nil {
		return *lease
	}
	return Lease{}
}

// Count adds to the number of destinations that are served through the link.
func (l *Link) Count(destinations int64) { l.destinations.Add(destinations) }

// Crowded reports whether they are too many to ask the platform about each.
func (l *Link) Crowded() bool { return l.destinations.Load() > 20 }

// SetLease is for a link that is not running.
func (l *Link) SetLease(lease Lease) { l.lease.Store(&lease) }

func (l *Link) statusPin() pin { return pin{lease: l.Lease(), kind: "link/", name: l.Name} }

// Status is the last that the platform reported.
func (l *Link) Status() channels.Status { return l.status.get(l.statusPin()) }

// SetStatus records a report, and says whether it is news.
func (l *Link) SetStatus(s channels.Status) (changed bool) {
	return l.status.swap(l.statusPin(), s) != s
}
