package tenant

import (
	"messrelay/channels"
	"messrelay/config"
)

// Link is a connection to a platform, which tenants may share.
type Link struct {
	Lease
	Name     string
	Type     config.Platform
	Platform channels.Platform

	status finding[channels.Status]
}

func (l *Link) statusPin() pin { return pin{lease: l.Lease, kind: "link/", name: l.Name} }

// Status is the last that the platform reported.
func (l *Link) Status() channels.Status { return l.status.get(l.statusPin()) }

// SetStatus records a report, and says whether it is news.
func (l *Link) SetStatus(s channels.Status) (changed bool) {
	return l.status.swap(l.statusPin(), s) != s
}

// Retire takes down what a link that has stopped has shared.
func (l *Link) Retire() { l.statusPin().remove() }
