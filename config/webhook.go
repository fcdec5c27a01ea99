package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"messrelay/internal/secret"
	"messrelay/mess"
)

// Webhook is a URL that cards are sent to, one way.
type Webhook struct {
	URL     secret.Text
	Format  WebhookFormat
	Headers map[string]secret.Text

	// These are for FormatJSON. Secret signs it, Method is empty for POST, and
	// NewOnly leaves out all that follows a request's first event.
	Secret  secret.Text
	Method  string
	NewOnly bool

	// Foreign is set if the URL did not come from the operator. It may then lead
	// only to a public address, or one within Allowed.
	Foreign bool
	Allowed []netip.Prefix
	// AddedBy is the chat account of the admin who entered the URL, if the tenant signed up.
	AddedBy string
}

// WebhookFormat names the driver of a Webhook. The empty one is told by the URL's shape.
type WebhookFormat string

// The formats that belong to no chat.
const (
	FormatJSON WebhookFormat = "json"
	FormatNtfy WebhookFormat = "ntfy"
)

var (
	webhookKeys = []string{"url", "url_file", "format", "secret", "secret_file", "headers", "updates"}

	headerName  = regexp.MustCompile(`^[\w-]+$`)
	headerValue = regexp.MustCompile(`^[ -~]*$`)
)

// ParseWebhook makes a Webhook of a URL alone. The error does not repeat the URL.
func ParseWebhook(address string) (Webhook, error) {
	u, err := url.Parse(clean(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return Webhook{}, errors.New("must be a webhook's address, which starts with https:// or http://")
	}
	return Webhook{URL: secret.New(u.String())}, nil
}

// webhook reads a URL alone, or a map.
func (s setting) webhook() Webhook {
	if !s.is(yaml.MappingNode) {
		return s.confined(s.withFormat(read(s.required("the webhook's URL").unmasked(s.mask(), "url"), Webhook{}, ParseWebhook)))
	}
	keys := s.section(webhookKeys)
	address := keys.secret("url").required("the webhook's URL" + s.l.orInFile("url"))
	owner := address.mask()
	signing, updates := keys.secret("secret").unmasked(owner, "secret"), keys.get("updates")
	text := address.unmasked(owner, "url").password().Reveal()
	w, err := ParseWebhook(text)
	if err != nil && text != "" {
		address.fail("%v", err)
	}
	w.Format = WebhookFormat(keys.get("format").choose("format", s.l.drivers.Webhooks().Names()))
	w = address.confined(s.withFormat(w))
	w.Secret, w.NewOnly = signing.password(), !updates.flag(true)
	for _, jsonOnly := range []setting{signing, updates} {
		if jsonOnly.given() && err == nil && !s.l.drivers.Named(string(w.Format)).Webhook.Signed {
			jsonOnly.fail("only the format json has this; remove it")
		}
	}
	headers := keys.get("headers")
	for name, value := range headers.entries() {
		if err := w.setHeader(name.text(), headers.child("", value).unmasked(owner, "header "+name.text()).text()); err != nil {
			name.fail("%v", err)
		}
	}
	return w
}

// withFormat fills in the format of a webhook that has a URL and names none.
func (s setting) withFormat(w Webhook) Webhook {
	if w.Format == "" && !w.URL.IsZero() {
		w.Format = WebhookFormat(s.l.drivers.FormatOf(w.URL.Reveal()))
	}
	return w
}

func (w *Webhook) setHeader(name, value string) error {
	if !headerName.MatchString(name) || !headerValue.MatchString(value) {
		return errors.New("a header must be a name, and a value of one line in ASCII")
	}
	if w.Headers == nil {
		w.Headers = map[string]secret.Text{}
	}
	w.Headers[name] = secret.New(value)
	return nil
}

// addWebhook files a webhook under the name of its destination, such as ana@ntfy.
func (e *Executor) addWebhook(executor string, w Webhook) {
	kind := map[WebhookFormat]string{FormatJSON: "webhook", FormatNtfy: "ntfy"}[w.Format]
	first := executor + "@" + cmp.Or(kind, string(w.Format)+"-webhook")
	name := first
	for n := 2; !e.Webhooks[name].URL.IsZero(); n++ {
		name = fmt.Sprintf("%s-%d", first, n)
	}
	if e.Webhooks == nil {
		e.Webhooks = map[string]Webhook{}
	}
	e.Webhooks[name] = w
}

// notification makes a Webhook of what an executor's profile asks for.
func (t Tenant) notification(n mess.Notification) (Webhook, error) {
	// These types are the protocol's, so a new driver adds none.
	format, ok := map[string]WebhookFormat{"webhook": FormatJSON, "discord": "discord", "slack": "slack", "ntfy": FormatNtfy}[n.Type]
	if !ok {
		return Webhook{}, errors.New("is of a type that the relay does not send; use ntfy, slack, discord or webhook")
	}
	w, err := ParseWebhook(n.URL)
	if err != nil {
		return w, errors.New("needs a url or webhook_url that starts with https:// or http://, or for ntfy a topic")
	}
	// Such receivers were written for a notifier that tells only of new requests.
	w.Format, w.Secret, w.Method, w.NewOnly = format, secret.New(n.Secret), strings.ToUpper(n.Method), !n.Updates
	w.Foreign, w.Allowed = true, t.AllowPrivateWebhooks
	if !slices.Contains([]string{"", "POST", "PUT", "PATCH"}, w.Method) {
		return w, errors.New("has a method that carries no JSON; use POST, PUT or PATCH")
	}
	for _, name := range slices.Sorted(maps.Keys(n.Headers)) {
		if err := w.setHeader(name, n.Headers[name]); err != nil {
			return w, fmt.Errorf("is wrong: %w", err)
		}
	}
	return w, nil
}

// networks reads a switch, or a list of addresses and ranges.
func (s setting) networks() []netip.Prefix {
	var all []netip.Prefix
	for _, item := range s.list() {
		all = append(all, read(item, nil, parseNetworks)...)
	}
	return all
}

func parseNetworks(text string) ([]netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}, nil
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		return []netip.Prefix{network}, nil
	}
	switch all, err := parseFlag(text); {
	case err != nil:
		return nil, errors.New("must be true, false, or addresses and ranges like 192.168.1.0/24")
	case all:
		return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}, nil
	}
	return nil, nil
}

// Webhooks returns those of the tenant's channels and executors, by the name of their destination.
func (t Tenant) Webhooks() map[string]Webhook {
	all := map[string]Webhook{}
	for name, c := range t.Channels {
		if c.IsWebhook() {
			all[name] = c.Webhook
		}
	}
	for _, e := range t.Executors {
		maps.Copy(all, e.Webhooks)
	}
	return all
}
