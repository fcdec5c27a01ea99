package console

import (
	"maps"
	"strings"

	"messrelay/config"
)

// webhookFields edit a channel's webhook: its address, and a group with what is seldom needed.
func (v visit) webhookFields(w *config.WebhookSettings) (address field, more group) {
	stored := *w
	address = secret(&w.URL, field{Key: "webhook.url", Label: "Webhook address", Hint: "A chat's or ntfy's address is recognised. Any other gets JSON."})
	moved := func() bool { return w.URL != stored.URL }

	format := field{Key: "webhook.format", Label: "Format", Kind: oneOf, Options: []option{{"", "As the address suggests"}}}
	for _, name := range v.opts.Drivers.Webhooks().Names() {
		format.Options = append(format.Options, option{name, name})
	}
	format = one(&w.Format, format)
	format.set = func(f field) {
		if w.Format = config.WebhookFormat(f.Value()); moved() && w.Format == stored.Format {
			w.Format, w.Updates = "", nil // They were the old address's.
		}
	}
	more = group{Heading: "Format, signing and headers", Folded: true, Fields: []field{format}}

	// What is stored was meant for the stored address, so another address gets none of it.
	keep := field{Key: "_keep", Label: "Keep", Kind: someOf, Hint: "A new address keeps none of these.", set: func(f field) {
		if moved() || !f.Has("secret") {
			w.Secret = ""
		}
		maps.DeleteFunc(w.Headers, func(name, _ string) bool { return moved() || !f.Has("header "+name) })
	}}
	if w.Secret != "" {
		keep.Values, keep.Options = []string{"secret"}, []option{{"secret", "The signing secret"}}
	}
	for _, name := range sorted(w.Headers) {
		keep.Values, keep.Options = append(keep.Values, "header "+name), append(keep.Options, option{"header " + name, "The header " + name})
	}
	if keep.Options != nil {
		more.Fields = append(more.Fields, keep)
	}

	more.Fields = append(more.Fields,
		secret(&w.Secret, field{Key: "webhook.secret", Label: "Signing secret", Hint: "For the format json."}),
		field{Key: "webhook.headers", Label: "Add a header", Kind: password, Example: "Authorization: Bearer TOKEN", set: func(f field) {
			if name, value, _ := strings.Cut(f.Value(), ":"); f.Value() != "" {
				w.Headers = with(w.Headers, strings.TrimSpace(name), strings.TrimSpace(value))
			}
		}})
	return address, more
}
