package webhook

import (
	"net/url"
	"strings"

	"messrelay/channels"
)

// JSON and Ntfy are drivers that only send.
var (
	JSON = channels.Driver{Name: "json", Webhook: &channels.WebhookFormat{Signed: true}}
	Ntfy = channels.Driver{Name: "ntfy", Webhook: &channels.WebhookFormat{
		Matches: func(u *url.URL) bool { return strings.HasPrefix(strings.ToLower(u.Hostname()), "ntfy.") },
	}}
)
