package tenant

import (
	"errors"
	"fmt"
	"net/url"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
)

// webhookLink makes a link that serves one destination, and is never run.
func (t *Tenant) webhookLink(name string, w config.Webhook) (*Link, error) {
	if t.OpenWebhook == nil {
		return nil, errors.New(name + " is a webhook, and this relay was made without OpenWebhook")
	}
	platform, err := t.OpenWebhook(w)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Link{Name: name, Type: "webhook", Platform: platform}, nil
}

// Destination finds one of the config's destinations, or of those that executors
// have given themselves. It returns nil if there is none.
func (t *Tenant) Destination(name string) *Destination {
	if d := t.Destinations[name]; d != nil {
		return d
	}
	return t.Foreign()[name]
}

// Foreign holds the webhooks of executors' profiles and people's devices, which change without a reload.
func (t *Tenant) Foreign() map[string]*Destination {
	if all := t.foreign.Load(); all != nil {
		return *all
	}
	return nil
}

// SetForeign replaces them.
func (t *Tenant) SetForeign(all map[string]*Destination) { t.foreign.Store(&all) }

// OneWay returns the destination's platform if nothing comes back from it, else nil.
func (d *Destination) OneWay() channels.OneWay {
	platform, _ := d.Link.Platform.(channels.OneWay)
	return platform
}

// Subject tells a one-way platform which request it is sending. It is zero for others.
func (d *Destination) Subject(t mess.Thread) channels.Subject {
	if d.OneWay() == nil {
		return channels.Subject{}
	}
	if d.Device {
		return d.deviceSubject(t)
	}
	s := channels.Subject{Tenant: string(d.tenant.Name), Thread: d.Sees(t)}
	if base := d.tenant.PublicURL; base != "" {
		ref := url.PathEscape(string(t.Ref))
		s.PageURL, s.APIURL = base+"/requests/"+ref, base+"/api/v1/exchanges/"+s.Tenant+"/threads/"+ref
		if d.tenant.Crowded() {
			s.PageURL += "?tenant=" + s.Tenant
		}
	}
	return s
}
