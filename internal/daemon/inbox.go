package daemon

import (
	"net/http"

	"messrelay/internal/console"
	"messrelay/internal/drivers"
	"messrelay/internal/inbox"
	"messrelay/relay/auth"
)

func (d *daemon) newInbox() *inbox.Inbox {
	as := func(p auth.Principal) inbox.Exchange { return d.as(p) }
	in := inbox.New(inbox.Options{
		Auth:       d.relay.Auth,
		Signup:     d.relay.Signup,
		As:         as,
		PublicURL:  d.publicURL,
		LocalURL:   d.record.URL,
		LANAddress: inbox.PrivateAddress,
		WrapLAN:    func(pages http.Handler) http.Handler { return paced(d.strangers.Guard(pages), stallLimit) },
		Clock:      d.Clock,
		Log:        d.Log,
	})
	console.Mount(in, console.Options{As: as, Drivers: drivers.All, PublicURL: d.publicURL, LocalURL: d.record.URL, Clock: d.Clock})
	d.relay.Auth.MakeLink = in.Link
	return in
}
