package daemon

import (
	"net/http"

	"messrelay/internal/inbox"
	"messrelay/relay/auth"
)

func (d *daemon) newInbox() *inbox.Inbox {
	in := inbox.New(inbox.Options{
		Auth:       d.relay.Auth,
		As:         func(p auth.Principal) inbox.Exchange { return d.as(p) },
		PublicURL:  d.publicURL,
		LocalURL:   d.record.URL,
		LANAddress: inbox.PrivateAddress,
		WrapLAN:    func(pages http.Handler) http.Handler { return paced(d.strangers.Guard(pages), stallLimit) },
		Clock:      d.Clock,
		Log:        d.Log,
	})
	d.relay.Auth.MakeLink = in.Link
	return in
}
