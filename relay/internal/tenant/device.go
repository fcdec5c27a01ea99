package tenant

import (
	"net/url"

	"messrelay/channels"
	"messrelay/mess"
)

// NewDevice makes the destination that is one of a person's browsers.
func (t *Tenant) NewDevice(name, executor string, device channels.Device) (*Destination, error) {
	device.PublicURL, device.Allowed = t.PublicURL, t.Config.AllowPrivateWebhooks
	platform, err := t.OpenDevice(device)
	link := &Link{Name: name, Type: "push", Platform: platform}
	return &Destination{Name: name, Executor: executor, Device: true, Link: link, Templates: t.Templates, tenant: t, checked: make(chan struct{})}, err
}

// notification is a thread's card on a device.
func (d *Destination) notification(t mess.Thread, key string) channels.Card {
	card, _ := d.Link.Platform.Limits().Fit(d.Templates.Notification(d.Sees(t), d.Executor))
	card.Key, card.Subject = key, d.deviceSubject(t)
	return card
}

// deviceSubject holds no more of a thread than a lock screen may show. Its link is a
// path, since a browser knows where it has the inbox.
func (d *Destination) deviceSubject(t mess.Thread) channels.Subject {
	tenant := string(d.tenant.Name)
	return channels.Subject{
		Tenant:  tenant,
		Thread:  mess.Thread{Envelope: mess.Envelope{Ref: t.Ref, Priority: t.Priority, Intent: d.Templates.NotificationTitle(t)}},
		PageURL: "/requests/" + url.PathEscape(string(t.Ref)) + "?tenant=" + tenant,
	}
}
