package channels

import "messrelay/mess"

// OneWay is a Platform that only sends: it has no buttons, no replies and no
// history. Its cards and remarks come with a Subject.
type OneWay interface {
	Platform
	// Repeatable reports whether the receiver can tell a repeat by its key, so
	// that a post which may have arrived can be sent again.
	Repeatable() bool
}

// Subject is the request behind a card or a remark.
type Subject struct {
	Tenant string
	Thread mess.Thread
	// PageURL leads to it in the web inbox, and APIURL over REST. Both are empty
	// if the relay has no public address.
	PageURL, APIURL string
	// Reminder is set on a remark that reminds people, or nudges the holder.
	Reminder bool
	// Connected, if set, is called once the receiver has been reached and before
	// anything is sent. After an error, nothing is.
	Connected func() error
}
